/*
 * The election of three members, with the stream as its log and any one of them losing its data,
 * or its ballot too. It asserts that a term has one leader, that one lease at most is live, and
 * that no committed entry is lost. Run it with scripts/model.
 *
 * A log is a set of bits, two to a term: the opening entry and one write. So the more advanced
 * of two logs is the greater number. Time appears only as order: a promise outlasts the lease that
 * rests on it, and a vote goes stale before a member that forgot it asks for the term. Pre-votes
 * and priorities are left out, since they only stop a member from campaigning.
 */

#define N 3
#ifndef TERMS
#define TERMS 3
#endif
#define NOBODY N

#define BIT(i) (1 << (i))
#define OPENING(t) BIT(2 * ((t) - 1))
#define WRITE(t) (2 * OPENING(t))
#define MAJORITY(set) ((set) != 0 && (set) != 1 && (set) != 2 && (set) != 4)
#define EVERYONE 7
#define HOLDS(big, small) (((big) & (small)) == (small))

mtype = { follower, candidate, leader, intact, recovering, termless };

mtype role[N] = follower;
mtype health[N] = intact;
byte term[N];
bool voted[N];
byte log[N];
byte votes[N];        /* The members that voted for this candidate. */
byte intact_votes[N]; /* Those of them that were not recovering. */
byte backs[N] = NOBODY; /* Whose lease rests on this member's promise. */
byte target[N];      /* The log that ends a recovery, or 0. */
byte acked[N];       /* The most that an intact replica has acknowledged to this leader. */

byte elected;        /* The terms that have had a leader. */
byte committed;

#define LEASE(i) (role[i] == leader && (backs[((i) + 1) % N] == (i) || backs[((i) + 2) % N] == (i)))
#define OWN_INTACT_VOTE(i) (health[i] == intact -> BIT(i) : 0)

#ifdef NO_VOTE_CHECK
#define UP_TO_DATE(c, v) true
#else
#define UP_TO_DATE(c, v) (log[c] >= log[v])
#endif

/* Promises to it are void once it has given up its lease. */
inline step_down(i) {
  role[i] = follower;
  votes[i] = 0;
  intact_votes[i] = 0;
  acked[i] = 0;
  backs[0] = (backs[0] == i -> NOBODY : backs[0]);
  backs[1] = (backs[1] == i -> NOBODY : backs[1]);
  backs[2] = (backs[2] == i -> NOBODY : backs[2])
}

inline raise_term(i, t) {
  step_down(i);
  term[i] = t;
  voted[i] = false
}

inline forget_vote_of(i, c) {
  votes[c] = votes[c] & ~BIT(i);
  intact_votes[c] = intact_votes[c] & ~BIT(i)
}

inline lose_data(i) {
  step_down(i);
  log[i] = 0;
  target[i] = 0;
#ifdef NO_RECOVERY
  skip
#else
  health[i] = (health[i] == termless -> termless : recovering)
#endif
}

/* Applies one entry or all that are missing, or takes a full sync. An acknowledgement sent is as
   good as received, since it may arrive after anything else that happens to its sender. */
inline take(i, p, entries) {
  log[i] = entries;
  if
  :: health[i] == intact && log[i] > acked[p] -> acked[p] = log[i]
  :: else
  fi
}

#define FOLLOWS(i, p) (role[p] == leader && term[i] == term[p] && health[i] != termless)

#define DEALINGS_WITH(p)                                                                     \
  :: d_step { term[p] > term[me] && health[me] != termless -> raise_term(me, term[p]) }      \
  :: d_step { role[p] == candidate && term[p] == term[me] && !voted[me] &&                   \
              health[me] != termless && backs[me] == NOBODY && UP_TO_DATE(p, me) ->          \
       voted[me] = true;                                                                     \
       votes[p] = votes[p] | BIT(me);                                                        \
       intact_votes[p] = intact_votes[p] | OWN_INTACT_VOTE(me) }                             \
  :: d_step { FOLLOWS(me, p) && health[me] == intact ->                                      \
       step_down(me);                                                                        \
       backs[me] = p }                                                                       \
  :: d_step { FOLLOWS(me, p) && health[me] == recovering && target[me] == 0 ->               \
       target[me] = log[p] }                                                                 \
  :: d_step { FOLLOWS(me, p) -> step_down(me); take(me, p, log[p]) }                         \
  :: d_step { FOLLOWS(me, p) && (log[p] & ~WRITE(term[p])) >= log[me] ->                     \
       step_down(me);                                                                        \
       take(me, p, log[p] & ~WRITE(term[p])) }

#define me _pid
#define left ((_pid + 1) % N)
#define right ((_pid + 2) % N)
#define OTHERS_INTACT (health[left] == intact && health[right] == intact)

active [N] proctype member() {
  do
  DEALINGS_WITH(left)
  DEALINGS_WITH(right)

  /* Campaign, win, write and commit. */
  :: d_step { role[me] != leader && health[me] != termless && backs[me] == NOBODY &&
              term[me] < TERMS ->
       raise_term(me, term[me] + 1);
       role[me] = candidate;
       voted[me] = true }
  :: d_step { role[me] == candidate &&
              (MAJORITY(intact_votes[me] | OWN_INTACT_VOTE(me)) || (votes[me] | BIT(me)) == EVERYONE) ->
       assert((elected & BIT(term[me])) == 0);
       elected = elected | BIT(term[me]);
       step_down(me);
       role[me] = leader;
       health[me] = intact;
       target[me] = 0;
       log[me] = log[me] | OPENING(term[me]) }
  :: d_step { LEASE(me) ->
       assert(!LEASE(left) && !LEASE(right));
       assert(HOLDS(log[me], committed));
       log[me] = log[me] | WRITE(term[me]) }
  :: d_step { role[me] == leader && acked[me] >= OPENING(term[me]) ->
       assert(HOLDS(acked[me], committed) || HOLDS(committed, acked[me]));
       committed = committed | acked[me] }

  /* A promise runs out. A member resigns, hands over, gives up or restarts with all its data. */
  :: d_step { backs[me] != NOBODY -> backs[me] = NOBODY }
  :: d_step { role[me] != follower -> step_down(me) }

  /* Lose and recover. */
  :: d_step { OTHERS_INTACT -> lose_data(me) }
  :: d_step { OTHERS_INTACT ->
       lose_data(me);
       health[me] = termless;
       term[me] = 0;
       voted[me] = false }
  :: d_step { health[me] == termless ->
       forget_vote_of(me, left);
       forget_vote_of(me, right);
       backs[me] = NOBODY;
       term[me] = (term[left] > term[right] -> term[left] : term[right]);
       voted[me] = true;
       health[me] = recovering }
  :: d_step { target[me] != 0 && log[me] >= target[me] ->
       health[me] = intact;
       target[me] = 0 }
  od
}
