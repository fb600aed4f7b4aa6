#include "heritas/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace heritas {
namespace {

thread_local int budget = 1;
thread_local bool is_spawned = false;
void (*interrupt_check)() = nullptr;

}  // namespace

int thread_count() { return budget; }
void set_thread_count(int threads) { budget = std::max(threads, 1); }
void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void check_interrupt() {
  if (is_spawned || !interrupt_check) return;
  thread_local std::chrono::steady_clock::time_point next_check;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_check) return;
  next_check = now + std::chrono::milliseconds(50);
  interrupt_check();
}

// Threads live for one loop: nothing spins against other pools, and fork() stays safe.
void parallel_for(Index count, const std::function<void(Index, int)>& task) {
  const int workers = static_cast<int>(std::min<Index>(budget, count));
  if (workers <= 1) {
    for (Index index = 0; index < count; ++index) {
      check_interrupt();
      task(index, 0);
    }
    return;
  }

  std::atomic<Index> next = 0;
  std::exception_ptr failure;
  std::mutex failure_mutex;
  const auto work = [&](int worker) {
    if (worker > 0) is_spawned = true;
    try {
      for (Index index = next++; index < count; index = next++) {
        check_interrupt();
        task(index, worker);
      }
    } catch (...) {
      next = count;
      const std::lock_guard lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
  };

  std::vector<std::thread> threads;
  threads.reserve(workers);
  try {
    for (int worker = 1; worker < workers; ++worker) threads.emplace_back(work, worker);
  } catch (const std::system_error&) {
    // A process limit: the threads that did start take all the tasks.
  }
  const int outer_budget = std::exchange(budget, 1);
  work(0);
  budget = outer_budget;
  for (auto& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

void parallel_ranges(Index count, Index grain, const std::function<void(Index, Index)>& task) {
  parallel_for(ceil_div(count, grain), [&](Index range, int) {
    task(range * grain, std::min(count, (range + 1) * grain));
  });
}

}  // namespace heritas
