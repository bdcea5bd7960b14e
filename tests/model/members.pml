/*
 * Changes of the roster among four nodes, with three or four voters. It asserts that a term has one
 * leader, and that no committed entry is lost. Run it with scripts/model. election.pml has leases,
 * last resorts and force, for a roster that stays the same.
 *
 * Any two nodes may exchange a message at any time, or never, which covers partitions and crashes.
 * With -DAMNESIA, one node may lose its data and its ballot, and start again with the first roster.
 *
 * A log is a set of bits, two for each term: the opening entry and a write. So a greater number is
 * a more advanced log. One write in all is enough to show a loss. A newcomer with no vote counts
 * for nothing, and so is outside the roster here. It may get its vote before it is level.
 */

#define N 4
#ifndef TERMS
#define TERMS 2
#endif
#define CHANGES 2
#define FIRST_ROSTER 7

#define BIT(i) (1 << (i))
#define OPENING(t) BIT(2 * ((t) - 1))
#define WRITE(t) (2 * OPENING(t))
#define COUNT(set) (((set) & 1) + ((set) >> 1 & 1) + ((set) >> 2 & 1) + ((set) >> 3 & 1))
#define MAJORITY(set, i) (2 * COUNT((set) & roster[i]) > COUNT(roster[i]))
#define HOLDS(big, small) (((big) & (small)) == (small))

/* A roster's version orders it by its leader's term, and then by its changes. */
#define VERSION(t, changes) ((t) * (CHANGES + 1) + (changes))
#define CHANGES_OF(i) (version[i] % (CHANGES + 1))

mtype = { follower, leader, intact, recovering, termless };

mtype role[N] = follower;
mtype health[N] = intact;
byte term[N];
byte log[N];
byte roster[N] = FIRST_ROSTER;
byte version[N];
byte earlier[N];  /* What this leader had committed when it made its roster. */

byte led;  /* The terms that have had a leader. */
byte committed;
bool has_written;
bool has_lost;

hidden byte i, j, set, chosen;

inline step_down(n) {
  role[n] = follower;
  earlier[n] = 0
}

/* Any message tells of its sender's roster and, if the sender is listed, of its term. */
inline hear(n, p) {
  if
  :: version[p] > version[n] -> step_down(n); roster[n] = roster[p]; version[n] = version[p]
  :: else
  fi;
  if
  :: (roster[n] & BIT(p)) != 0 && term[p] > term[n] -> step_down(n); term[n] = term[p]
  :: else
  fi
}

/* Leaves in `set` the nodes for which the test, of node `i`, holds. */
#define THOSE(test) set = 0; for (i : 0 .. N - 1) { if :: (test) -> set = set | BIT(i) :: else fi }
#define FOLLOWS(n, p) (role[p] == leader && term[n] == term[p] && health[n] != termless)
#define COUNTS(p) (FOLLOWS(i, p) && health[i] == intact)

#ifdef NO_ROSTER_CHECK
#define ROSTER_IS_RECENT true
#else
#define ROSTER_IS_RECENT (version[me] >= version[i])
#endif

#define me _pid
#define WOULD_VOTE \
  ((chosen & BIT(i)) != 0 && health[i] == intact && term[i] <= term[me] && log[i] <= log[me] && \
   ROSTER_IS_RECENT)

/* The first three are alike, so it is enough that one pair of them can hold the first election. */
#define MAY_CAMPAIGN(voters) (led != 0 || (me == 0 && (voters) == 3))

/* A vote in a term that is not won only raises the voter's term, and so is left out. */
#define ELECTION(voters)                                                                          \
  :: d_step { MAY_CAMPAIGN(voters) && health[me] == intact && term[me] < TERMS &&                 \
              ((voters) & BIT(me)) != 0 && HOLDS(roster[me], voters) && MAJORITY(voters, me) ->   \
       chosen = voters;                                                                           \
       THOSE(WOULD_VOTE);                                                                         \
       if                                                                                         \
       :: set == chosen ->                                                                        \
            j = term[me] + 1;                                                                     \
            for (i : 0 .. N - 1) {                                                                \
              if :: (set & BIT(i)) != 0 -> step_down(i); term[i] = j :: else fi                   \
            };                                                                                    \
            assert((led & BIT(j)) == 0);                                                          \
            assert(HOLDS(log[me], committed & (OPENING(j) - 1)));                                 \
            led = led | BIT(j);                                                                   \
            role[me] = leader;                                                                    \
            log[me] = log[me] | OPENING(j);                                                       \
            version[me] = VERSION(j, CHANGES_OF(me))                                              \
       :: else                                                                                    \
       fi }

#ifdef FEW_WITNESSES
#define ENOUGH(asked) (2 * COUNT(asked) >= COUNT(roster[me]))
#else
#define ENOUGH(asked) MAJORITY(asked, me)
#endif

/* A termless node asks these. If one has a later roster, it must ask again under that. */
#define RECALL(asked)                                                                             \
  :: d_step { health[me] == termless && ((asked) & BIT(me)) == 0 && HOLDS(roster[me], asked) &&   \
              ENOUGH(asked) ->                                                                    \
       for (j : 0 .. N - 1) { if :: ((asked) & BIT(j)) != 0 -> hear(me, j) :: else fi };          \
       if                                                                                         \
       :: HOLDS(roster[me], asked) && ENOUGH(asked) -> health[me] = recovering                    \
       :: else                                                                                    \
       fi }

#define SETS(F) F(3) F(5) F(6) F(9) F(10) F(12) F(7) F(11) F(13) F(14)

/* A node that hears of its removal only falls silent, so here none does. */
#define DEALINGS_WITH(p)                                                                          \
  :: d_step { health[p] != termless && (roster[p] & BIT(me)) != 0 &&                              \
              (term[p] > term[me] || version[p] > version[me]) ->                                 \
       hear(me, p) }                                                                              \
  :: d_step { FOLLOWS(me, p) && (roster[p] & BIT(me)) != 0 && role[me] == follower ->             \
       log[me] = log[p];                                                                          \
       health[me] = intact }

#define CHANGE(n)                                                                                 \
  :: d_step { role[me] == leader && (n) != me && CHANGES_OF(me) < CHANGES &&                      \
              COUNT(roster[me] ^ BIT(n)) >= 3 ->                                                  \
       THOSE(COUNTS(me) && HAS_ROSTER && HAS_LOG);                                                \
       if                                                                                         \
       :: MAJORITY(set, me) ->                                                                    \
            roster[me] = roster[me] ^ BIT(n);                                                     \
            version[me]++;                                                                        \
            earlier[me] = committed & log[me] & WRITE(term[me])                                   \
       :: else                                                                                    \
       fi }

#ifdef NO_WAIT_FOR_THE_ROSTER
#define HAS_ROSTER true
#else
#define HAS_ROSTER (version[i] == version[me])
#endif
#ifdef NO_WAIT_FOR_THE_LOG
#define HAS_LOG true
#else
#define HAS_LOG HOLDS(log[i], earlier[me] | OPENING(term[me]))
#endif

active [N] proctype node() {
  do
  DEALINGS_WITH((me + 1) % N)
  DEALINGS_WITH((me + 2) % N)
  DEALINGS_WITH((me + 3) % N)
  SETS(ELECTION)
  SETS(RECALL)
  CHANGE(0) CHANGE(1) CHANGE(2) CHANGE(3)

  /* Write and commit. */
  :: d_step { role[me] == leader && !has_written ->
       has_written = true;
       log[me] = log[me] | WRITE(term[me]) }
  :: d_step { role[me] == leader ->
       THOSE(COUNTS(me) && log[i] == log[me]);
       if
       :: MAJORITY(set, me) ->
            assert(HOLDS(log[me], committed) || HOLDS(committed, log[me]));
            committed = committed | log[me]
       :: else
       fi }

#ifdef AMNESIA
  :: d_step { !has_lost && term[me] > 0 ->
       has_lost = true;
       step_down(me);
       health[me] = termless;
       term[me] = 0;
       log[me] = 0;
       roster[me] = FIRST_ROSTER;
       version[me] = 0 }
#endif
  od
}
