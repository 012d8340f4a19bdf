#include "perf/workload.h"

#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct job_geometry workload_get_geometry(const struct workload *workload)
{
    return (struct job_geometry){.nodes = workload->nodes,
                                 .size = workload->nodes * workload->ppn,
                                 .apps = 1,
                                 .seed = 1,
                                 .distribution = workload->distribution};
}

size_t workload_get_value_size(const struct workload *workload)
{
    return workload->bytes / workload->keys;
}

size_t workload_get_payload_size(const struct workload *workload)
{
    size_t rank_size = workload_get_value_size(workload) * workload->keys +
                       strlen(format_string_value(0).text) + 1;
    return rank_size * workload_get_geometry(workload).size;
}

uint32_t workload_get_peer_count(const struct workload *workload)
{
    uint32_t max_peers = workload_get_geometry(workload).size - 1;
    return workload->peers < max_peers ? workload->peers : max_peers;
}

uint32_t workload_get_peer_stride(const struct workload *workload)
{
    return workload_get_geometry(workload).size / (workload_get_peer_count(workload) + 1);
}

struct short_string format_endpoint_key(uint32_t index)
{
    struct short_string key;
    snprintf(key.text, sizeof(key.text), KEY_PREFIX "endpoint.%u", index);
    return key;
}

void fill_endpoint(pmix_rank_t rank, uint32_t index, size_t size, char *bytes)
{
    uint64_t prefix = compute_endpoint_prefix(rank, index);
    fill_bytes(prefix, size, bytes);
    memcpy(bytes, &prefix, sizeof(prefix));
}

struct short_string format_string_value(pmix_rank_t rank)
{
    struct short_string string_value;
    snprintf(string_value.text, sizeof(string_value.text), "note of rank %08u", rank);
    return string_value;
}

void workload_visit_puts(const struct workload *workload, pmix_rank_t rank,
                         void (*visit)(const char *key, pmix_value_t *value, void *context),
                         void *context)
{
    size_t size = workload_get_value_size(workload);
    pmix_byte_object_t endpoint = {allocate_zeroed(size, 1), size};
    for (uint32_t index = 0; index < workload->keys; index++) {
        fill_endpoint(rank, index, size, endpoint.bytes);
        visit(format_endpoint_key(index).text, &VALUE(PMIX_BYTE_OBJECT, bo, endpoint), context);
    }
    free(endpoint.bytes);
    struct short_string string_value = format_string_value(rank);
    visit(KEY_STRING, &VALUE(PMIX_STRING, string, string_value.text), context);
}

static void put_value(const char *key, pmix_value_t *value, void *)
{
    MUST(PMIx_Put(PMIX_GLOBAL, key, value));
}

void workload_put_and_commit(const struct workload *workload, pmix_rank_t rank)
{
    workload_visit_puts(workload, rank, put_value, nullptr);
    MUST(PMIx_Commit());
}

uint64_t parse_counter(const char *counters, const char *name)
{
    const char *match = counters ? strstr(counters, name) : nullptr;
    if (!match)
        errx(1, "the component has no counter '%s'", name);
    return strtoull(match + strlen(name) + 1, nullptr, 10);
}
