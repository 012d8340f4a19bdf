#include "gds/abi/info.h"

#include <stdcountof.h>

#include "gds/abi/library.h"
#include "shmem/util/parse.h"

#define RESERVED_PREFIX "pmix."

/* PMIX_DEL_LOCAL to PMIX_DEL_INTERNAL of libpmix 7.0 follow PMIX_INTERNAL, in the scopes' order. */
constexpr pmix_scope_t DELETION_OFFSET = PMIX_INTERNAL;

/* The keys that libpmix looks up outside the job's realm, without RESERVED_PREFIX. */
static const struct {
    char name[16];
    uint8_t realm;
    unsigned first_version;
} realm_keys[] = {
#define NODE(name, ...) {name, PSHM_REALM_NODE, PSHM_VERSION(__VA_ARGS__)}
#define APP(name, ...) {name, PSHM_REALM_APP, PSHM_VERSION(__VA_ARGS__)}
#define SESSION(name) {name, PSHM_REALM_SESSION, PSHM_VERSION(4, 0, 0)}
#define FABRIC(name) NODE("fab" name, 4, 1, 3)
    NODE("hname", 4, 0, 0),
    NODE("nodeid", 4, 0, 0),
    NODE("alias", 4, 0, 0),
    NODE("pmem", 4, 0, 0),
    NODE("lprocs", 4, 0, 0),
    NODE("lcpus", 4, 0, 0),
    NODE("ndosub", 4, 1, 0),
    NODE("lpeers", 0, 0, 0),
    NODE("lldr", 0, 0, 0),
    NODE("local.size", 0, 0, 0),
    NODE("node.size", 0, 0, 0),
    APP("app.size", 0, 0, 0),
    APP("aldr", 0, 0, 0),
    APP("wdir", 0, 0, 0),
    APP("app.argv", 4, 0, 0),
    APP("apmap.type", 4, 0, 0),
    APP("apmap.regex", 4, 0, 0),
    APP("pset.nm", 4, 0, 0),
    APP("pset.mems", 4, 2, 2),
    SESSION("session.id"),
    SESSION("clid"),
    SESSION("univ.size"),
    SESSION("tmpdir"),
    SESSION("tdir.rmclean"),
    SESSION("fqdn"),
    SESSION("rm.name"),
    SESSION("rm.version"),
    FABRIC(".devs"),
    FABRIC(".coord"),
    FABRIC("dev"),
    FABRIC("dev.addr"),
    FABRIC("dev.btyp"),
    FABRIC("dev.coord"),
    FABRIC("dev.driver"),
    FABRIC("dev.fmwr"),
    FABRIC("dev.idx"),
    FABRIC("dev.mtu"),
    FABRIC("dev.nm"),
    FABRIC("dev.pcidevid"),
    FABRIC("dev.speed"),
    FABRIC("dev.state"),
    FABRIC("dev.type"),
    FABRIC("dev.vendid"),
    FABRIC("dev.vndr"),
};

const pmix_info_t *pshm_find_info(const pmix_info_t info[], size_t info_count, const char *key)
{
    for (size_t i = 0; i < info_count; i++)
        if (pshm_is_key(info[i].key, key))
            return &info[i];
    return nullptr;
}

const char *pshm_find_info_string(const pmix_info_t info[], size_t info_count, const char *key)
{
    const pmix_info_t *found = pshm_find_info(info, info_count, key);

    return found && found->value.type == PMIX_STRING ? found->value.data.string : nullptr;
}

const pmix_data_array_t *pshm_get_info_array(const pmix_value_t *value)
{
    const pmix_data_array_t *array = value->type == PMIX_DATA_ARRAY ? value->data.darray : nullptr;

    return array && array->type == PMIX_INFO && (array->array || array->size == 0) ? array
                                                                                   : nullptr;
}

bool pshm_has_only_wait_directives(const pmix_info_t info[], size_t info_count)
{
    for (size_t i = 0; i < info_count; i++)
        if (!info || info[i].flags & PMIX_INFO_QUALIFIER ||
            !(pshm_is_key(info[i].key, PMIX_OPTIONAL) || pshm_is_key(info[i].key, PMIX_IMMEDIATE) ||
              pshm_is_key(info[i].key, PMIX_TIMEOUT)))
            return false;
    return true;
}

bool pshm_is_info_true(const pmix_info_t *info)
{
    return info->value.type == PMIX_UNDEF ||
           (info->value.type == PMIX_BOOL && info->value.data.flag);
}

static bool read_number(const pmix_value_t *value, double *number)
{
    // clang-format off
    switch (value->type) {
    case PMIX_INT8: *number = value->data.int8; return true;
    case PMIX_INT16: *number = value->data.int16; return true;
    case PMIX_INT: case PMIX_INT32: case PMIX_PID: *number = value->data.int32; return true;
    case PMIX_INT64: *number = (double)value->data.int64; return true;
    case PMIX_UINT8: *number = value->data.uint8; return true;
    case PMIX_UINT16: *number = value->data.uint16; return true;
    case PMIX_UINT: case PMIX_UINT32: case PMIX_PROC_RANK: *number = value->data.uint32; return true;
    case PMIX_UINT64: *number = (double)value->data.uint64; return true;
    case PMIX_SIZE: *number = (double)value->data.size; return true;
    case PMIX_FLOAT: *number = value->data.fval; return true;
    case PMIX_DOUBLE: *number = value->data.dval; return true;
    default: return false;
    }
    // clang-format on
}

bool pshm_read_uint32(const pmix_value_t *value, uint32_t *number)
{
    double exact;

    if (!read_number(value, &exact) || !(exact >= 0 && exact <= UINT32_MAX))
        return false;
    *number = (uint32_t)exact;
    return true;
}

enum pshm_realm pshm_get_key_realm(const char *key)
{
    if (!pshm_has_prefix(key, RESERVED_PREFIX))
        return PSHM_REALM_JOB;

    const char *name = key + strlen(RESERVED_PREFIX);
    for (size_t i = 0; i < countof(realm_keys); i++)
        if (name[0] == realm_keys[i].name[0] && pshm_is_key(name, realm_keys[i].name) &&
            pshm_libpmix.version >= realm_keys[i].first_version)
            return realm_keys[i].realm;
    return PSHM_REALM_JOB;
}

/* From libpmix 4.0 a realm directive overrides the key's own realm, even if its value is false.
 * Before, the first realm that either names counts. */
enum pshm_realm pshm_get_realm(const char *key, const pmix_info_t info[], size_t info_count)
{
    static const char *const directives[] = {
        [PSHM_REALM_SESSION] = PMIX_SESSION_INFO,
        [PSHM_REALM_NODE] = PMIX_NODE_INFO,
        [PSHM_REALM_APP] = PMIX_APP_INFO,
    };
    enum pshm_realm key_realm = key ? pshm_get_key_realm(key) : PSHM_REALM_JOB;
    bool has_directive = false;

    for (enum pshm_realm realm = PSHM_REALM_SESSION; realm <= PSHM_REALM_APP; realm++) {
        if (realm == key_realm && !pshm_is_since(4, 0, 0))
            return realm;
        for (size_t i = 0; i < info_count; i++) {
            if (!pshm_is_key(info[i].key, directives[realm]))
                continue;
            if (pshm_is_info_true(&info[i]))
                return realm;
            has_directive = true;
        }
    }
    return has_directive ? PSHM_REALM_JOB : key_realm;
}

pmix_scope_t pshm_get_deleted_scope(pmix_scope_t scope)
{
    return pshm_is_since(7, 0, 0) && scope > DELETION_OFFSET && scope <= 2 * DELETION_OFFSET
               ? scope - DELETION_OFFSET
               : PMIX_SCOPE_UNDEF;
}

bool pshm_find_proc_data_rank(const pmix_data_array_t *array, pmix_rank_t *rank, size_t *index)
{
    const pmix_info_t *first = array->array;

    if (array->size > 0 && first->value.type == PMIX_PROC_RANK &&
        pshm_is_key(first->key, PMIX_RANK)) {
        *rank = first->value.data.rank;
        *index = 0;
        return true;
    }
    return pshm_is_since(7, 0, 0) && pshm_libpmix.find_proc_data_rank &&
           pshm_libpmix.find_proc_data_rank(first, array->size, rank, index) == PMIX_SUCCESS;
}
