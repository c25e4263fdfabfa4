#include "remote/remote_store.h"

#include <algorithm>
#include <boost/scope/scope_exit.hpp>

#include "remote/waiting.h"

namespace sheaf::remote {

RemoteStore::RemoteStore(Options options) : options_(std::move(options)) { std::ignore = attached(); }

// Results may hold snapshots for longer, but read no more of them.
RemoteStore::~RemoteStore() {
  connecting_.wait();
  view_.attachment->link.close();
}

void RemoteStore::require_writable() const {
  if (options_.read_only) throw Error(status::read_only, "the database is open read-only");
}

bool RemoteStore::has_lease() const {
  const Link& link = view_.attachment->link;
  return lease_ > link.revoked() && !link.is_lost() && lease_clock() < lease_end_;
}

CatalogPtr RemoteStore::catalog() {
  {
    const std::scoped_lock lock(mutex_);
    if (has_lease()) return view_.catalog;
  }
  return latest().catalog;
}

View RemoteStore::latest() {
  const std::uint64_t refreshes_before = refreshes_;
  {
    const std::scoped_lock lock(mutex_);
    if (has_lease()) return view_;
  }
  const auto refreshing = wait_for_lock(refreshing_);
  {
    // What was asked for after this call began is recent enough, lease or not.
    const std::scoped_lock lock(mutex_);
    if (has_lease() || (view_refresh_ > refreshes_before && !view_.attachment->link.is_lost())) return view_;
  }
  return refresh();
}

View RemoteStore::refresh() {
  for (bool may_retry = true;; may_retry = false) {
    const View before = attached();
    Link& link = before.attachment->link;
    const std::uint64_t number = ++refreshes_;
    // The service counts from later.
    const std::chrono::nanoseconds end = lease_clock() + lease_time;
    const auto lease = std::make_shared<std::uint64_t>();
    try {
      View view = before.updated([&](const Link::Write& write_known, const std::function<void(Decoder&)>& read) {
        link.call(
            link.shared_line(), Op::Latest, [&](Encoder& out) { write_known(out.number(link.give_up_leases())); },
            [lease, read](Decoder& in) {
              *lease = in.number();
              read(in);
            });
      });
      link.note_lease(*lease);
      const std::scoped_lock lock(mutex_);
      if (view_.attachment != view.attachment) return view;
      view_ = view;
      lease_ = *lease;
      lease_end_ = end;
      view_refresh_ = number;
      return view;
    } catch (const Error& error) {
      // The service may have restarted since it was last heard from.
      if (!may_retry || error.gqlstatus() != status::connection_failure) throw;
    }
  }
}

View RemoteStore::attached() {
  std::unique_lock lock(mutex_);
  if (view_.attachment && !view_.attachment->link.is_lost()) return view_;
  if (!connecting_.valid() || has_ended(connecting_)) {
    connecting_ = std::async(std::launch::async, [this] { return connect(); });
  }
  const auto attempt = connecting_;
  lock.unlock();
  wait_for_end(attempt);
  if (const std::optional<Error>& failure = attempt.get()) throw Error(*failure);
  lock.lock();
  return view_;
}

std::optional<Error> RemoteStore::connect() {
  View view;
  try {
    view.attachment = std::make_shared<Attachment>(options_.dial, options_.budget, options_.cache_limit);
  } catch (const Error& error) {
    return error;
  }
  const std::scoped_lock lock(mutex_);
  std::swap(view_, view);  // The lost one ends after the lock.
  lease_ = view_refresh_ = 0;
  return std::nullopt;
}

void RemoteStore::checkpoint(const WorkContext& work, std::chrono::milliseconds timeout) {
  require_writable();
  const View view = latest();
  Link& link = view.attachment->link;
  const Link::LinePtr line = link.take_line();
  const boost::scope::scope_exit give_back([&] { link.give_back(line); });
  link.call(line, Op::Checkpoint, [&](Encoder& out) { write_timeout(out, timeout); }, nullptr, &work.cancellation);
  link.give_up_leases();  // They are on the same commit, but before its changes were folded.
}

}  // namespace sheaf::remote
