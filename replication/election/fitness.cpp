// The one judgement of a member's health, and of whether the group would be worse off if it led.
#include "replication/election/election.h"

namespace mayfly::election {

Faults Election::own_faults() const {
  const Condition& condition = local_.condition;
  const auto leader = live_leader();
  const bool leads = leader == group_.self;
  Faults faults;
  faults.set(Fault::recovering, health_ != Health::intact);
  faults.set(Fault::stalled, stalled());
  faults.set(Fault::no_primary, leads ? now_ >= lease_end() : !leader);
  faults.set(Fault::syncing, leader && !leads && !condition.linked);
  faults.set(Fault::behind, !leads && (stale() || is_behind(rank())));
  faults.set(Fault::cannot_write, !condition.can_write);
  faults.set(Fault::cannot_log_in, !condition.can_log_in);
  if (!leads && primary_profile_) {
    faults.set(Fault::other_settings, profile_.settings != primary_profile_->settings);
    faults.set(Fault::other_users, has_other_users());
  }
  faults.set(Fault::wrong_clock, condition.wrong_clock);
  faults.set(Fault::no_vote, !votes());
  return faults;
}

// Each member judges itself. This adds what it cannot report, or what a release that reports no
// faults leaves to be seen from outside.
Faults Election::faults_of(MemberId id) const {
  if (id == group_.self) return own_faults();
  const Report& peer = peers_[id].report;
  Faults faults = in_contact(id) ? peer.faults : Faults{};
  faults.set(Fault::absent, !in_contact(id));
  faults.set(Fault::no_vote, !group_.votes(id));
  faults.set(Fault::recovering,
             peer.health != Health::intact || of_another_group(peer) || of_older_incarnation(peer));
  if (peer.version == 1 && in_contact(id)) {
    faults.set(Fault::stalled, peer.stalled);
    faults.set(Fault::behind, is_behind(peer.rank));
  }
  return faults;
}

bool Election::is_behind(const Rank& rank) const {
  const auto leader = live_leader();
  if (!leader) return false;
  return rank.position < (leader == group_.self ? aged_end() : peers_[*leader].report.aged);
}

// Users are compared with the last primary's, or until there has been one, with the majority's.
bool Election::has_other_users() const {
  if (primary_profile_) return profile_.users != primary_profile_->users;
  return count_peers([&](MemberId id) {
           const Report& peer = peers_[id].report;
           return in_contact(id) && peer.version > 1 && peer.profile.users != profile_.users;
         }) >= group_.majority();
}

bool Election::unfit() const {
  const Condition& condition = local_.condition;
  if (!condition.can_write || condition.wrong_clock || has_other_users()) return true;
  // Replicas do not evict, so all of them may be a little over a limit that they share.
  const auto has_other_settings = [&](MemberId id) {
    return peers_[id].heard_at && peers_[id].report.profile.settings != profile_.settings;
  };
  if (condition.over_maxmemory && count_peers(has_other_settings) > 0) return true;
  return !profile_.quorum &&
         count_peers([&](MemberId id) { return peers_[id].report.profile.quorum; }) > 0;
}

// Whether that member is fit, and could be level with this one in a moment.
bool Election::is_fit_successor(MemberId id) const {
  const Report& peer = peers_[id].report;
  return may_serve(id) && !peer.unfit && peer.health == Health::intact &&
         !peer.faults.has(Fault::behind);
}

}  // namespace mayfly::election
