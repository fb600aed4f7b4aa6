// Quality control: sums over blocks of genotypes, and two exact tests.
//
// Each test's p is the total probability of the outcomes that are no likelier than the one seen:
//   Hardy-Weinberg, given the allele counts:  P(h heterozygotes) ~ 2^h / (h! two! none!)
//   Fisher, given a 2 x 2 table's margins:    P(a, b, c, d) ~ 1 / (a! b! c! d!)
#pragma once

#include <cstdint>

#include "heritas/genotypes/calls.hpp"

namespace heritas {

// sums (variants x 3): the number, sum and sum of squares of each row's dosages that are not NaN.
void sum_dosages(const float* dosages, Index variants, Index samples, double* sums);

// missing (samples): each sample's number of missing calls.
void count_missing_by_sample(const Calls& calls, std::int32_t* missing);

// counts (variants x 4) are by Code. p has one value for each row.
void hardy_weinberg_p(const std::int32_t* counts, Index variants, double* p);

// tables (count x 4) are a, b, c, d by rows. p is two-sided.
void fisher_exact_p(const std::int32_t* tables, Index count, double* p);

}  // namespace heritas
