// What the C++ benchmarks share: arguments, and the best of a few timings.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "heritas/index.hpp"

inline double argument(int count, char** arguments, int place, double fallback) {
  return place < count ? std::stod(arguments[place]) : fallback;
}

template <typename Work>
void report(const std::string& name, double multiply_adds, const Work& work, int repeats = 3) {
  double best = 1e300;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::min(best, seconds.count());
  }
  std::printf("%-40s %9.4f s %9.1f G multiply-adds/s\n", name.c_str(), best,
              multiply_adds / best / 1e9);
}
