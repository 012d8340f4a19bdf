#include "shmem/format/counters.h"

#include <inttypes.h>
#include <stdcountof.h>
#include <stdio.h>
#include <string.h>

#include "shmem/util/public_names.h"

static const struct {
    const char *name;
    const char *reason;
} access_modes[PSHM_ACCESS_MODE_COUNT] = {
    [PSHM_ACCESS_NONE] = {"none", ""},
    [PSHM_ACCESS_ATTACHED] = {"attached", ""},
    [PSHM_ACCESS_NO_COMPONENT] =
        {"no_component", "its libpmix did not find pmix-shm's files, which a container must mount"},
    [PSHM_ACCESS_NO_SEGMENT] = {"no_segment", "the server has no segment for this job"},
    [PSHM_ACCESS_NO_SOCKET] =
        {PSHM_ACCESS_NAME_NO_SOCKET,
         "the client cannot connect to the attach socket in " PSHM_ENV_ATTACH_SOCKET},
    [PSHM_ACCESS_REFUSED] = {"refused", "the client's uid is not the job's uid"},
    [PSHM_ACCESS_TIMEOUT] = {"timeout",
                             "the attach socket did not reply within gds_shmem_attach_timeout"},
    [PSHM_ACCESS_NO_RESOURCES] = {"no_resources",
                                  "the client is out of memory, address space or file descriptors"},
    [PSHM_ACCESS_BAD_FORMAT] =
        {"bad_format",
         "the segment is corrupt, belongs to another job, or has an unsupported format"},
    [PSHM_ACCESS_EXCLUDED] = {"excluded", "its PMIX_MCA_gds excludes the shmem component"},
    [PSHM_ACCESS_UNKNOWN_LIBPMIX] = {"unknown_libpmix",
                                     "this release does not recognize its libpmix"},
    [PSHM_ACCESS_STATIC_LIBPMIX] = {"static_libpmix",
                                    "its program is linked with a static libpmix"},
};

const char *pshm_get_access_mode_name(unsigned mode)
{
    return mode < PSHM_ACCESS_MODE_COUNT ? access_modes[mode].name : "unknown";
}

const char *pshm_get_fallback_reason(unsigned mode)
{
    return mode < PSHM_ACCESS_MODE_COUNT ? access_modes[mode].reason
                                         : "the fallback reason is unknown to this release";
}

uint64_t pshm_count_fallbacks(const struct pshm_counters *counters)
{
    uint64_t total = 0;

    for (size_t mode = PSHM_ACCESS_ATTACHED + 1; mode < countof(counters->ranks); mode++)
        total += counters->ranks[mode];
    return total;
}

static void append_nonzero_counter(struct pshm_summary *summary, const char *prefix,
                                   const char *name, uint64_t count)
{
    size_t length = strlen(summary->text);

    if (count > 0)
        (void)snprintf(summary->text + length, sizeof(summary->text) - length, " %s%s=%" PRIu64,
                       prefix, name, count);
}

struct pshm_summary pshm_format_counters(const struct pshm_counters *counters)
{
    struct pshm_summary summary;

    (void)snprintf(summary.text, sizeof(summary.text),
                   "attached=%" PRIu64 " " PSHM_COUNTER_FALLBACKS "=%" PRIu64
                   " socket_gets=%" PRIu64 " bytes=%" PRIu64,
                   counters->ranks[PSHM_ACCESS_ATTACHED], pshm_count_fallbacks(counters),
                   counters->socket_gets, counters->bytes);
    for (unsigned mode = PSHM_ACCESS_ATTACHED + 1; mode < PSHM_ACCESS_MODE_COUNT; mode++)
        append_nonzero_counter(&summary, "fallback_", access_modes[mode].name,
                               counters->ranks[mode]);
    append_nonzero_counter(&summary, "", PSHM_COUNTER_INVALIDATED, counters->invalidated);
    return summary;
}

void pshm_append_pmi_counters(struct pshm_summary *summary, const struct pshm_pairs *pairs)
{
    size_t length = strlen(summary->text);

    if (pairs && pairs->attached_ranks + pairs->wire_ranks > 0)
        (void)snprintf(summary->text + length, sizeof(summary->text) - length,
                       " pmi_attached=%" PRIu64 " pmi_wire=%" PRIu64 " pmi_wire_gets=%" PRIu64
                       " pmi_pairs=%" PRIu64 " pmi_bytes=%" PRIu64 " pmi_barriers=%" PRIu64,
                       pairs->attached_ranks, pairs->wire_ranks, pairs->wire_gets, pairs->count,
                       pairs->bytes, pairs->barriers);
}
