// Two-sided p-values as base-10 logarithms, since a large study's underflow.
#pragma once

namespace heritas {

double log10_normal_p(double z);

// Student's t with `df` degrees of freedom.
double log10_student_p(double t, double df);

}  // namespace heritas
