#include "gds/client/overrides.h"

#include <search.h>
#include <stdcountof.h>

#include "gds/abi/lock.h"

struct override {
    uint32_t rank;
    const char *key; /* follows the structure, in those that are in the tree */
};

#define FILTER_ELEMENT(overrides, hash) \
    ((overrides)->filter[(hash) / 64 % countof((overrides)->filter)])
#define FILTER_BIT(hash) (UINT64_C(1) << (hash) % 64)

static int compare_overrides(const void *left, const void *right)
{
    const struct override *a = left;
    const struct override *b = right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return strcmp(a->key, b->key);
}

static struct override *find_override(const struct pshm_overrides *overrides, uint32_t rank,
                                      const char *key)
{
    struct override **node =
        tfind(&(struct override){rank, key}, &overrides->tree, compare_overrides);

    return node ? *node : nullptr;
}

bool pshm_overrides_add(struct pshm_overrides *overrides, uint32_t rank, bool is_peer,
                        const char *key)
{
    struct pshm_hashed_string name = pshm_hash_string(key);

    if (find_override(overrides, rank, key))
        return true;

    struct override *added = malloc(sizeof(*added) + name.length + 1);
    if (!added)
        return false;
    *added = (struct override){rank, memcpy(added + 1, key, name.length + 1)};
    if (!tsearch(added, &overrides->tree, compare_overrides)) {
        free(added);
        return false;
    }
    if (is_peer) {
        pshm_widen_range(&overrides->peer_range, rank);
        FILTER_ELEMENT(overrides, name.hash) |= FILTER_BIT(name.hash);
    }
    return true;
}

void pshm_overrides_remove(struct pshm_overrides *overrides, uint32_t rank, const char *key)
{
    struct override *found = find_override(overrides, rank, key);

    if (!found)
        return;
    tdelete(found, &overrides->tree, compare_overrides);
    free(found);
    if (!overrides->tree)
        pshm_overrides_clear(overrides);
}

void pshm_overrides_clear(struct pshm_overrides *overrides)
{
    tdestroy(PSHM_TAKE(overrides->tree, nullptr), free);
    overrides->peer_range = 0;
    for (size_t i = 0; i < countof(overrides->filter); i++)
        overrides->filter[i] = 0;
}

bool pshm_overrides_contain(const struct pshm_overrides *overrides, uint32_t rank, bool is_peer,
                            const struct pshm_hashed_string *key)
{
    if (is_peer && !(FILTER_ELEMENT(overrides, key->hash) & FILTER_BIT(key->hash)))
        return false;

    PSHM_LOCKED();
    return find_override(overrides, rank, key->bytes) != nullptr;
}

struct pshm_rank_range pshm_overrides_find_peers(const struct pshm_overrides *overrides,
                                                 const struct pshm_hashed_string *key)
{
    return pshm_unpack_range(
        FILTER_ELEMENT(overrides, key->hash) & FILTER_BIT(key->hash) ? overrides->peer_range : 0);
}
