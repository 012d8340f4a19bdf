/* Seeded values of every type that can be put, and their digests. */
#pragma once

#include <pmix.h>

/* The seed modulo this selects the class of the value; class 0 is scalars. */
constexpr int VALUE_CLASS_COUNT = 7;

/* The value points into storage that the next call reuses. */
pmix_value_t generate_value(uint64_t seed);
/* Equal for equal values, whether or not libpmix has compressed a string. */
uint64_t compute_digest(const pmix_value_t *value);
