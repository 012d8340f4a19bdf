/* What the nodes of a job exchange. A node's contribution is a part: a header, then records. Every
 * node runs the same architecture, so numbers are in its byte order. */
#pragma once

#include "pmi/server/state.h"

enum pshm_pmi_record_kind : uint8_t {
    PSHM_PMI_RECORD_PAIR,
    PSHM_PMI_RECORD_PUBLISH,
    PSHM_PMI_RECORD_UNPUBLISH,
    /* The key is a rank in decimal, and the value comes from its neighbor on that side. */
    PSHM_PMI_RECORD_FROM_LEFT,
    PSHM_PMI_RECORD_FROM_RIGHT,
    PSHM_PMI_RECORD_KIND_COUNT
};

/* Both strings are terminated, and point into the bytes that were read. */
struct pshm_pmi_record {
    enum pshm_pmi_record_kind kind;
    const char *key;
    size_t key_length;
    const char *value;
    size_t value_length;
};

/* Flags of a part. */
constexpr uint32_t PSHM_PMI_PART_ARRIVED = 1;  /* every rank of the node is in the collective */
constexpr uint32_t PSHM_PMI_PART_COMPLETE = 2; /* and the node has no more records */

struct pshm_pmi_part_header {
    uint32_t magic;
    uint32_t first_rank; /* identifies the node */
    uint32_t flags;
    uint32_t record_count;
    uint32_t size; /* of the records */
};

/* Change it with the format. */
constexpr uint32_t PSHM_PMI_PART_MAGIC = 0x31494d50;

struct pshm_pmi_part {
    struct pshm_pmi_part_header header;
    const char *records;
};

size_t pshm_pmi_get_record_size(size_t key_length, size_t value_length);

/* The key has at most PSHM_PMI_MAX_NAME_LENGTH bytes, and the value PSHM_PMI_MAX_VALUE_LENGTH.
 * Returns false if there is no memory. */
bool pshm_pmi_log_append(struct pshm_pmi_log *log, enum pshm_pmi_record_kind kind, const char *key,
                         const char *value);
void pshm_pmi_log_clear(struct pshm_pmi_log *log);

/* Returns the size of the first record in `bytes`, or 0 if it is not valid. */
size_t pshm_pmi_read_record(const char *bytes, size_t size, struct pshm_pmi_record *record);

/* Splits the result of an exchange into parts, in the order of their first ranks, so that every
 * node applies them in the same order. The caller frees *parts. Returns their count, -EBADMSG or
 * -ENOMEM. */
ssize_t pshm_pmi_split_parts(const char *bytes, size_t size, struct pshm_pmi_part **parts);
