/* A result log: a file of these records for each rank, named after the rank. */
#pragma once

#include <pmix.h>
#include <string.h>

constexpr int RECORD_KEY_SIZE = 32;

/* Each put and each get writes one record. A get with a NULL key writes one more for each key. */
struct record {
    uint32_t step_index;
    pmix_status_t status;
    unsigned key; /* enum key; KEY_NULL for a member that is not among the scenario's keys */
    char member_name[RECORD_KEY_SIZE]; /* truncated; empty in the step's own record */
    pmix_data_type_t type;
    uint64_t digest;
    char text[40]; /* of a string or an integer, else the low bits of the digest */
};

static inline void set_not_found(struct record *record)
{
    record->status = PMIX_ERR_NOT_FOUND;
    record->type = PMIX_UNDEF;
    record->digest = 0;
}

static inline int compare_record_keys(const struct record *a, const struct record *b)
{
    if (a->step_index != b->step_index)
        return a->step_index < b->step_index ? -1 : 1;
    return strcmp(a->member_name, b->member_name);
}
