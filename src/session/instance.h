#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "session/any_store.h"
#include "session/result_data.h"
#include "sheaf/database.h"
#include "virtual/workspace.h"

namespace sheaf {

/// What the handles and sessions of one open database share.
struct Instance {
  Instance(const std::string& path, const Options& options);

  /// Keeps the store open for one statement, and lets `close` cancel it.
  class Use {
   public:
    Use(Instance& instance, Cancellation& cancellation);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

    [[nodiscard]] AnyStore& store() const { return *instance_.store_; }

   private:
    Instance& instance_;
    Cancellation& cancellation_;
  };

  void close();

  // `close` rolls back the transactions of idle sessions, so outside a Use they are reached only through these.
  void attach(std::optional<AnyTransaction>& transaction);
  /// Rolls it back too.
  void detach(std::optional<AnyTransaction>& transaction);
  void roll_back(std::optional<AnyTransaction>& transaction);
  [[nodiscard]] bool is_open(const std::optional<AnyTransaction>& transaction);

  const std::shared_ptr<Resources> resources;
  const std::chrono::milliseconds write_timeout;
  virt::Workspace workspace{resources->budget};

 private:
  std::mutex mutex_;
  std::condition_variable idle_;
  std::vector<Cancellation*> running_;
  std::vector<std::optional<AnyTransaction>*> transactions_;
  bool closed_ = false;
  std::unique_ptr<AnyStore> store_;
};

}  // namespace sheaf
