/* The keys of the PMI benchmark. They have a fixed width, so that a mock host can turn one rank's
 * pair into another's in place. A value starts with its key. */
#pragma once

#include <stdint.h>

/* The index of the pair among its rank's, then the rank, both in decimal. */
constexpr int PMI_INDEX_DIGITS = 6;
constexpr int PMI_RANK_DIGITS = 8;
constexpr int PMI_KEY_LENGTH = PMI_INDEX_DIGITS + PMI_RANK_DIGITS;

/* snprintf() would take longer than the get that is timed. */
static inline void write_digits(char *digits, int digit_count, uint32_t number)
{
    for (; digit_count-- > 0; number /= 10)
        digits[digit_count] = (char)('0' + number % 10);
}

/* Writes no terminator. */
static inline void write_pmi_key(char *key, uint32_t rank, uint32_t index)
{
    write_digits(key, PMI_INDEX_DIGITS, index);
    write_digits(key + PMI_INDEX_DIGITS, PMI_RANK_DIGITS, rank);
}
