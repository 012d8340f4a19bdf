#include "tests/support/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

pmix_proc_t self;

void client_init(void)
{
    setlinebuf(stdout);
    setlinebuf(stderr);
    MUST(PMIx_Init(&self, nullptr, 0));
}

void client_finish(void)
{
    MUST(fence_job(false));
    char *mode = get_access_mode(&self);
    printf("rank %u of %s: ok, mode %s\n", self.rank, self.nspace, mode);
    free(mode);
    MUST(PMIx_Finalize(nullptr, 0));
}

static pmix_value_t *get_required_value(const pmix_proc_t *proc, const char *key,
                                        const pmix_info_t *info, size_t count)
{
    pmix_value_t *value = nullptr;
    pmix_status_t status = PMIx_Get(proc, key, info, count, &value);
    EXPECT(status == PMIX_SUCCESS, "rank %u of %s: getting %s of %s:%d: %s", self.rank, self.nspace,
           key, proc->nspace, (int)proc->rank, PMIx_Error_string(status));
    return value;
}

uint32_t get_number(const pmix_proc_t *proc, const char *key, const pmix_info_t *info, size_t count)
{
    pmix_value_t *value = get_required_value(proc, key, info, count);
    pmix_status_t status = PMIX_SUCCESS;
    uint32_t number = value->data.rank;
    if (value->type != PMIX_PROC_RANK)
        PMIX_VALUE_GET_NUMBER(status, value, number, uint32_t);
    EXPECT(status == PMIX_SUCCESS, "%s has type %d, expected a number", key, value->type);
    PMIX_VALUE_RELEASE(value);
    return number;
}

uint32_t get_job_size(const char *nspace)
{
    pmix_proc_t wildcard = make_proc(nspace, PMIX_RANK_WILDCARD);
    return get_number(&wildcard, PMIX_JOB_SIZE, nullptr, 0);
}

static char *make_endpoint(const pmix_proc_t *owner, const char *key, uint32_t version, size_t size)
{
    uint64_t seed = (uint64_t)version << 32 | owner->rank;
    seed = XXH3_64bits_withSeed(key, strlen(key), seed);
    seed = XXH3_64bits_withSeed(owner->nspace, strlen(owner->nspace), seed);
    char *bytes = allocate_zeroed(size, 1);
    fill_bytes(seed, size, bytes);
    return bytes;
}

void put_endpoint(pmix_scope_t scope, const char *key, uint32_t version, size_t size)
{
    pmix_byte_object_t endpoint = {make_endpoint(&self, key, version, size), size};
    MUST(PMIx_Put(scope, key, &VALUE(PMIX_BYTE_OBJECT, bo, endpoint)));
    free(endpoint.bytes);
}

bool is_endpoint(const pmix_value_t *value, const pmix_proc_t *owner, const char *key,
                 uint32_t version, size_t size)
{
    char *expected = make_endpoint(owner, key, version, size);
    bool equal = value->type == PMIX_BYTE_OBJECT && value->data.bo.size == size &&
                 (size == 0 || memcmp(value->data.bo.bytes, expected, size) == 0);
    free(expected);
    return equal;
}

void check_endpoint(const pmix_proc_t *owner, const char *key, uint32_t version, size_t size)
{
    pmix_value_t *value = get_required_value(owner, key, nullptr, 0);
    EXPECT(is_endpoint(value, owner, key, version, size),
           "rank %u of %s: %s of %s:%u is not version %u", self.rank, self.nspace, key,
           owner->nspace, owner->rank, version);
    PMIX_VALUE_RELEASE(value);
}

void check_endpoints(const char *nspace, const char *key, uint32_t version, size_t size)
{
    uint32_t job_size = get_job_size(nspace);
    for (pmix_proc_t peer = make_proc(nspace, 0); peer.rank < job_size; peer.rank++)
        check_endpoint(&peer, key, version, size);
}
