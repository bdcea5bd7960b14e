/*
 * The election of three members, with the stream as its log. It asserts that a term has one leader,
 * that one lease at most is live, and that no committed entry is lost. Run it with scripts/model.
 *
 * Any one member may lose its data and its ballot. Two may lose their data, if the third is intact
 * and holds what was committed; then it takes everyone's votes to win. With -DFORCE, one member
 * instead goes absent at some point, the other two may lose everything, and an operator forces an
 * election. That gives up what the winner lacks, but nothing that is committed from then on.
 *
 * A log is a set of bits, two for each election that was won: the opening entry and one write. Time
 * appears only as order: a promise outlasts the lease that rests on it, and a vote goes stale before
 * a member that forgot it asks for the term. Pre-votes, priorities and staleness are left out, since
 * they only stop a member from campaigning.
 */

#define N 3
#ifndef TERMS
#define TERMS 3
#endif
#define WINS TERMS
#define NOBODY N

#define BIT(i) (1 << (i))
#define OPENING(win) BIT(2 * ((win) - 1))
#define WRITE(win) (2 * OPENING(win))
#define MAJORITY(set) ((set) != 0 && (set) != 1 && (set) != 2 && (set) != 4)
#define EVERYONE 7
#define HOLDS(big, small) (((big) & (small)) == (small))

/* Logs rank by incarnation, term and length. The rank is odd once the term's write is there. */
#define REIGN(i) (incarnation[i] * (TERMS + 1) + term[i])
#define OPENING_RANK(i) (2 * REIGN(i))

mtype = { follower, candidate, leader, intact, recovering, termless, not_yet, in_force, over };

mtype role[N] = follower;
mtype health[N] = intact;
byte incarnation[N];
byte term[N];
bool voted[N];
byte log[N];
byte rank[N];
byte win[N];            /* Which of the elections this leader won. */
byte votes[N];          /* The members that voted for this candidate. */
byte intact_votes[N];   /* Those of them that were not recovering. */
byte backs[N] = NOBODY; /* Whose lease rests on this member's promise. */
byte target[N];         /* The rank that ends a recovery, or 0. */
byte acked[N];          /* The most that an intact replica has acknowledged to this leader. */

byte wins;
int reigns; /* Those that have had a leader. */
byte committed;

mtype force = not_yet;
byte absent = NOBODY;
/* One more than its number, until it first holds a lease and so gives up what it lacks. */
byte forced_incarnation;

#define LEASE(i) (role[i] == leader && (backs[((i) + 1) % N] == (i) || backs[((i) + 2) % N] == (i)))
#define OWN_INTACT_VOTE(i) (health[i] == intact -> BIT(i) : 0)

#ifdef NO_VOTE_CHECK
#define UP_TO_DATE(c, v) true
#else
#define UP_TO_DATE(c, v) (rank[c] >= rank[v])
#endif

/* Promises to it are void once it has given up its lease. */
inline step_down(i) {
  role[i] = follower;
  win[i] = 0;
  votes[i] = 0;
  intact_votes[i] = 0;
  acked[i] = 0;
  backs[0] = (backs[0] == i -> NOBODY : backs[0]);
  backs[1] = (backs[1] == i -> NOBODY : backs[1]);
  backs[2] = (backs[2] == i -> NOBODY : backs[2])
}

/* Any message tells of its sender's term and incarnation. */
inline hear(i, p) {
  step_down(i);
  target[i] = 0;
  if
  :: term[p] > term[i] -> term[i] = term[p]; voted[i] = false
  :: else
  fi;
  if
  :: incarnation[p] > incarnation[i] -> incarnation[i] = incarnation[p]; health[i] = recovering
  :: else
  fi
}

inline forget_vote_of(i, c) {
  votes[c] = votes[c] & ~BIT(i);
  intact_votes[c] = intact_votes[c] & ~BIT(i)
}

inline lose_data(i) {
  step_down(i);
  log[i] = 0;
  rank[i] = 0;
  target[i] = 0;
#ifdef NO_RECOVERY
  skip
#else
  health[i] = (health[i] == termless -> termless : recovering)
#endif
}

/* Applies one entry or all that are missing, or takes a full sync. An acknowledgement sent is as
   good as received, since it may arrive after anything else that happens to its sender. */
inline take(i, p, entries, their_rank) {
  step_down(i);
  log[i] = entries;
  rank[i] = their_rank;
  if
  :: health[i] == intact && log[i] > acked[p] -> acked[p] = log[i]
  :: else
  fi
}

inline lead(i) {
  assert((reigns & BIT(REIGN(i))) == 0);
  reigns = reigns | BIT(REIGN(i));
  step_down(i);
  role[i] = leader;
  health[i] = intact;
  target[i] = 0;
  wins++;
  win[i] = wins;
  log[i] = log[i] | OPENING(wins);
  rank[i] = OPENING_RANK(i)
}

/* A later incarnation has a greater number, since the number comes from the time. */
inline lead_by_last_resort(i) {
#ifndef NO_INCARNATION
  incarnation[i] = wins + 1;
#else
  reigns = reigns & ~BIT(REIGN(i));
#endif
  lead(i)
}

#define REACHES(i, p) (health[i] != termless && absent != (i) && absent != (p))
#define LEVEL(i, p) (REACHES(i, p) && term[i] == term[p] && incarnation[i] == incarnation[p])
#define FOLLOWS(i, p) (role[p] == leader && LEVEL(i, p))

#define DEALINGS_WITH(p)                                                                         \
  :: d_step { REACHES(me, p) && (term[p] > term[me] || incarnation[p] > incarnation[me]) ->      \
       hear(me, p) }                                                                             \
  :: d_step { role[p] == candidate && LEVEL(me, p) && !voted[me] && backs[me] == NOBODY &&       \
              UP_TO_DATE(p, me) ->                                                               \
       voted[me] = true;                                                                         \
       target[me] = 0;                                                                           \
       votes[p] = votes[p] | BIT(me);                                                            \
       intact_votes[p] = intact_votes[p] | OWN_INTACT_VOTE(me) }                                 \
  :: d_step { FOLLOWS(me, p) && health[me] == intact ->                                          \
       step_down(me);                                                                            \
       backs[me] = p }                                                                           \
  :: d_step { FOLLOWS(me, p) && health[me] == recovering && target[me] == 0 ->                   \
       step_down(me);                                                                            \
       target[me] = rank[p] }                                                                    \
  :: d_step { FOLLOWS(me, p) && rank[p] >= rank[me] -> take(me, p, log[p], rank[p]) }            \
  :: d_step { FOLLOWS(me, p) && OPENING_RANK(p) >= rank[me] ->                                   \
       take(me, p, log[p] & ~WRITE(win[p]), OPENING_RANK(p)) }

#define me _pid
#define left ((_pid + 1) % N)
#define right ((_pid + 2) % N)
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define TOLD(fact, p) (absent == (p) -> 0 : fact[p])
#define KEEPS_COMMITTED(p) (health[p] == intact && HOLDS(log[p], committed))
#define MAY_WIN (role[me] == candidate && wins < WINS)
#define BY_INTACT_MAJORITY MAJORITY(intact_votes[me] | OWN_INTACT_VOTE(me))

#ifdef FORCE
#define MAY_CAMPAIGN true
#define MAY_LOSE_DATA false
#define MAY_LOSE_EVERYTHING (force == in_force && absent != me)
#else
/* The members are alike, so it is enough that one of them can be the very first to campaign. */
#define MAY_CAMPAIGN (me == 0 || term[0] + term[1] + term[2] > 0)
#define MAY_LOSE_DATA (KEEPS_COMMITTED(left) || KEEPS_COMMITTED(right)) && \
                      health[left] != termless && health[right] != termless
#define MAY_LOSE_EVERYTHING (health[left] == intact && health[right] == intact)
#endif

active [N] proctype member() {
  do
  DEALINGS_WITH(left)
  DEALINGS_WITH(right)

  /* Campaign, win, write and commit. */
  :: d_step { role[me] != leader && health[me] != termless && backs[me] == NOBODY &&
              term[me] < TERMS && MAY_CAMPAIGN ->
       step_down(me);
       term[me]++;
       target[me] = 0;
       role[me] = candidate;
       voted[me] = true }
  :: d_step { MAY_WIN && BY_INTACT_MAJORITY -> lead(me) }
  :: d_step { MAY_WIN && !BY_INTACT_MAJORITY && (votes[me] | BIT(me)) == EVERYONE ->
#ifdef NOBODY_WINS_BY_EVERYONE
       assert(false);
#endif
       lead_by_last_resort(me) }
  :: d_step { LEASE(me) ->
       if
       :: forced_incarnation != 0 && incarnation[me] >= forced_incarnation - 1 ->
            committed = committed & log[me];
            forced_incarnation = 0
       :: else
       fi;
       assert(!LEASE(left) && !LEASE(right));
       assert(HOLDS(log[me], committed));
       log[me] = log[me] | WRITE(win[me]);
       rank[me] = OPENING_RANK(me) + 1 }
  :: d_step { role[me] == leader && acked[me] >= OPENING(win[me]) &&
              (forced_incarnation == 0 || incarnation[me] < forced_incarnation - 1) ->
       assert(HOLDS(acked[me], committed) || HOLDS(committed, acked[me]));
       committed = committed | acked[me] }

  /* A promise runs out. A member resigns, hands over, gives up or restarts with all its data. */
  :: d_step { backs[me] != NOBODY -> backs[me] = NOBODY }
  :: d_step { role[me] != follower -> step_down(me) }

  /* Lose and recover. */
  :: d_step { MAY_LOSE_DATA -> lose_data(me) }
  :: d_step { MAY_LOSE_EVERYTHING ->
       lose_data(me);
       health[me] = termless;
       incarnation[me] = 0;
       term[me] = 0;
       voted[me] = false }
  :: d_step { health[me] == termless ->
       forget_vote_of(me, left);
       forget_vote_of(me, right);
       backs[me] = NOBODY;
       term[me] = MAX(TOLD(term, left), TOLD(term, right));
       incarnation[me] = MAX(TOLD(incarnation, left), TOLD(incarnation, right));
       voted[me] = true;
       health[me] = recovering }
  :: d_step { target[me] != 0 && rank[me] >= target[me] ->
       health[me] = intact;
       target[me] = 0 }

#ifdef FORCE
  /* The members are alike, so it is enough that one of them can go absent. The operator acts only
     once every leader has stepped down for want of answers, and the two others are not both intact. */
  :: d_step { me == 0 && force == not_yet ->
       force = in_force;
       absent = me;
       step_down(0);
       step_down(1);
       step_down(2);
       health[1] = recovering }
  :: d_step { MAY_WIN && force == in_force && MAJORITY(votes[me] | BIT(me)) ->
       lead_by_last_resort(me);
       forced_incarnation = incarnation[me] + 1;
       force = over;
       absent = NOBODY }
#endif
  od
}
