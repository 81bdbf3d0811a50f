/// A result that is not there yet, and the promise that will give it. Both are cheap handles,
/// which any thread may copy and use.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"

namespace hr::distributed {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Seconds = std::chrono::duration<double>;

/// A deadline that does not come.
inline constexpr Deadline kNever = Deadline::max();

/// `timeout` from now, or kNever if that is more than a year.
Deadline deadline_in(Seconds timeout);

/// Another process could not be reached, died, failed or was late. The message names it.
class DistError : public Error {
 public:
  using Error::Error;
};

/// The value of a future that only says when.
using Done = std::monostate;

template <class T>
class Future;
template <class T>
class Promise;

namespace detail {

/// All of a future that does not depend on its type.
class Completion {
 public:
  Completion();

  bool done() const { return done_.load(std::memory_order_acquire); }
  bool wait_until(Deadline deadline) const;
  /// Throws the error, or an Error if there is no outcome yet.
  void check() const;
  std::exception_ptr error() const { return done() ? error_ : nullptr; }
  void on_done(std::function<void()> callback);

  /// True for the first caller only, who must then `finish`.
  bool claim() { return !claimed_.exchange(true); }
  void finish(std::exception_ptr error);
  /// Fails the future, unless it is claimed.
  void abandon();

 private:
  std::atomic<bool> claimed_ = false;
  std::atomic<bool> done_ = false;
  unsigned forks_;
  std::exception_ptr error_;
  mutable std::mutex mutex_;
  mutable std::condition_variable finished_;
  std::vector<std::function<void()>> callbacks_;
};

template <class T>
struct State : Completion {
  std::optional<T> value;
};

template <class Result>
struct Chained {
  using Value = std::conditional_t<std::is_void_v<Result>, Done, Result>;
};
template <class T>
struct Chained<Future<T>> {
  using Value = T;
};

}  // namespace detail

/// A value or an error that its Promise gives, now or later.
template <class T>
class Future {
 public:
  /// Of no promise. Only `operator bool` may be used on it.
  Future() = default;
  explicit operator bool() const { return state_ != nullptr; }

  bool done() const { return state_->done(); }

  /// Whether it was done by `deadline`. All waiting calls `check_cancelled`, so Ctrl-C ends it.
  /// It throws Error in a child that was forked before the future was done.
  bool wait_until(Deadline deadline) const { return state_->wait_until(deadline); }

  /// Waits, and gives the value or throws the error. Throws DistError if `deadline` comes first,
  /// which leaves the future as it is. The value lives as long as any handle.
  const T& wait(Deadline deadline = kNever) const {
    if (!wait_until(deadline)) {
      throw DistError("the future was not done by its deadline");
    }
    return value();
  }

  /// As `wait`, of a future that must be done.
  const T& value() const {
    state_->check();
    return *state_->value;  // NOLINT(bugprone-unchecked-optional-access)
  }

  /// Null unless it is done and has failed.
  std::exception_ptr error() const { return state_->error(); }

  /// Calls `callback(*this)` when it is done: at once if it is, and else on the thread that
  /// completes it, in the order of adding. It must be copyable, and must not throw.
  template <class Callback>
  void on_done(Callback callback) const {
    state_->on_done([self = *this, callback = std::move(callback)]() mutable { callback(self); });
  }

  /// The future of `step(*this)`, which runs as in `on_done` and may throw. If it returns a
  /// Future<U> the result is a Future<U> too, and if nothing a Future<Done>.
  template <class Step>
  auto then(Step step) const {
    using Result = std::decay_t<std::invoke_result_t<Step&, const Future&>>;
    using Next = typename detail::Chained<Result>::Value;
    const Promise<Next> next;
    on_done([next, step = std::move(step)](const Future& self) mutable {
      try {
        if constexpr (std::is_void_v<Result>) {
          step(self);
          next.set_value({});
        } else if constexpr (std::is_same_v<Result, Future<Next>>) {
          next.follow(step(self));
        } else {
          next.set_value(step(self));
        }
      } catch (...) {
        next.set_error(std::current_exception());
      }
    });
    return next.future();
  }

 private:
  friend class Promise<T>;
  explicit Future(std::shared_ptr<detail::State<T>> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::State<T>> state_;
};

/// The first outcome counts; a later one is dropped, and its setter returns false. When the last
/// copy goes without having given one, the future fails, so that nobody waits for ever.
template <class T>
class Promise {
 public:
  Promise() : owner_(std::make_shared<Owner>()) {}

  Future<T> future() const { return Future<T>(owner_->state); }

  bool set_value(T value) const {  // NOLINT(modernize-use-nodiscard)
    const auto state = owner_->state;
    if (!state->claim()) {
      return false;
    }
    state->value.emplace(std::move(value));
    state->finish(nullptr);
    return true;
  }

  bool set_error(std::exception_ptr error) const {  // NOLINT(modernize-use-nodiscard)
    const auto state = owner_->state;
    if (!state->claim()) {
      return false;
    }
    state->finish(std::move(error));
    return true;
  }

  /// Takes the outcome of `other`, when it has one.
  void follow(const Future<T>& other) const {
    other.on_done([self = *this](const Future<T>& done) {
      done.error() ? self.set_error(done.error()) : self.set_value(done.value());
    });
  }

 private:
  struct Owner {
    std::shared_ptr<detail::State<T>> state = std::make_shared<detail::State<T>>();
    ~Owner() { state->abandon(); }
  };

  std::shared_ptr<Owner> owner_;
};

/// A future that is done already.
template <class T>
Future<T> ready(T value) {
  const Promise<T> promise;
  promise.set_value(std::move(value));
  return promise.future();
}

/// Done when all of `futures` are, with the error of the first in the list that has one.
template <class T>
Future<Done> when_all(std::vector<Future<T>> futures) {
  struct Count {
    std::vector<Future<T>> futures;
    std::atomic<std::size_t> left;
    Promise<Done> promise;
  };
  if (futures.empty()) {
    return ready(Done{});
  }
  const std::size_t size = futures.size();
  const std::shared_ptr<Count> count(new Count{std::move(futures), size, {}});
  for (const Future<T>& future : count->futures) {
    future.on_done([count](const Future<T>&) {
      if (--count->left == 0) {
        for (const Future<T>& each : count->futures) {
          if (each.error()) {
            count->promise.set_error(each.error());
          }
        }
        count->promise.set_value({});
      }
    });
  }
  return count->promise.future();
}

}  // namespace hr::distributed
