// The core's only source of threads. BLAS runs single-threaded inside these tasks.
#pragma once

#include <functional>

#include "heritas/index.hpp"

namespace heritas {

// The calling thread's budget. It is 1 inside a task, so nested loops run serially.
int thread_count();
void set_thread_count(int threads);

// Installs a check that long work calls every few milliseconds; it cancels by throwing.
void set_interrupt_check(void (*check)());
void check_interrupt();

// Runs task(index, worker) for index in [0, count), handed out in order; worker < thread_count().
// Keep a task under about 0.2 s, since interrupts are seen between tasks.
void parallel_for(Index count, const std::function<void(Index, int)>& task);

// Runs task(begin, end) over [0, count) in ranges of `grain`.
void parallel_ranges(Index count, Index grain, const std::function<void(Index, Index)>& task);

}  // namespace heritas
