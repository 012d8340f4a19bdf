#include "gds/value/codec.h"

#include <stdcountof.h>

#include "gds/abi/buffer.h"
#include "shmem/reader/lookup.h"

static const uint8_t scalar_sizes[] = {
    [PMIX_BOOL] = sizeof(bool),
    [PMIX_BYTE] = sizeof(uint8_t),
    [PMIX_SIZE] = sizeof(size_t),
    [PMIX_PID] = sizeof(pid_t),
    [PMIX_INT] = sizeof(int),
    [PMIX_INT8] = sizeof(int8_t),
    [PMIX_INT16] = sizeof(int16_t),
    [PMIX_INT32] = sizeof(int32_t),
    [PMIX_INT64] = sizeof(int64_t),
    [PMIX_UINT] = sizeof(unsigned),
    [PMIX_UINT8] = sizeof(uint8_t),
    [PMIX_UINT16] = sizeof(uint16_t),
    [PMIX_UINT32] = sizeof(uint32_t),
    [PMIX_UINT64] = sizeof(uint64_t),
    [PMIX_FLOAT] = sizeof(float),
    [PMIX_DOUBLE] = sizeof(double),
    [PMIX_TIME] = sizeof(time_t),
    [PMIX_STATUS] = sizeof(pmix_status_t),
    [PMIX_PROC_RANK] = sizeof(pmix_rank_t),
};

static size_t get_scalar_size(pmix_data_type_t type)
{
    return type < countof(scalar_sizes) ? scalar_sizes[type] : 0;
}

static enum pshm_encoding get_encoding(pmix_data_type_t type)
{
    if (type == PMIX_BYTE_OBJECT || type == PMIX_COMPRESSED_STRING ||
        type == PMIX_COMPRESSED_BYTE_OBJECT)
        return PSHM_ENCODING_BYTES;
    if (type == PMIX_STRING)
        return PSHM_ENCODING_STRING;
    return get_scalar_size(type) > 0 ? PSHM_ENCODING_INLINE : PSHM_ENCODING_PACKED;
}

bool pshm_find_segment_bfrops(const char *name, bool is_described, struct pshm_bfrops *bfrops)
{
    bool is_varint = pshm_is_varint_format(name);

    *bfrops = pshm_find_bfrops(name, is_described);
    if (!bfrops->module && is_varint)
        *bfrops = pshm_find_bfrops("v41", is_described);
    bfrops->v3_module = pshm_find_bfrops("v3", is_described).module;
    return bfrops->module || (is_varint && bfrops->v3_module);
}

static struct pshm_bfrops select_format(const struct pshm_bfrops *bfrops, bool is_v3)
{
    return (struct pshm_bfrops){.module = is_v3 ? bfrops->v3_module : bfrops->module,
                                .is_described = bfrops->is_described};
}

bool pshm_can_decode(const struct pshm_bfrops *bfrops, const struct pshm_value *stored)
{
    return stored->encoding != PSHM_ENCODING_PACKED ||
           select_format(bfrops, pshm_is_v3_packed(stored)).module;
}

static bool is_v3_type(pmix_data_type_t type)
{
    switch (type) {
    case PMIX_STRING:
    case PMIX_TIMEVAL:
    case PMIX_PROC:
    case PMIX_BYTE_OBJECT:
    case PMIX_PERSIST:
    case PMIX_SCOPE:
    case PMIX_DATA_RANGE:
    case PMIX_PROC_STATE:
    case PMIX_PROC_INFO:
    case PMIX_COMPRESSED_STRING:
    case PMIX_ALLOC_DIRECTIVE:
    case PMIX_ENVAR:
        return true;
    default:
        return get_scalar_size(type) > 0;
    }
}

/* libpmix prints an error for a type that a module lacks, so it cannot just be tried. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as libpmix's own recursion over the value
static bool has_only_v3_types(const pmix_value_t *value)
{
    const pmix_data_array_t *array = value->type == PMIX_DATA_ARRAY ? value->data.darray : nullptr;

    if (!array || array->type != PMIX_INFO)
        return is_v3_type(array ? array->type : value->type);
    for (size_t i = 0; array->array && i < array->size; i++)
        if (!has_only_v3_types(&((const pmix_info_t *)array->array)[i].value))
            return false;
    return true;
}

/* Sets *bytes, for free(), to the packed value followed by its hash. */
static pmix_status_t pack_value(const struct pshm_bfrops *bfrops, const pmix_value_t *value,
                                void **bytes, size_t *size)
{
    PSHM_AUTO_BUFFER struct pshm_buffer buffer = {};

    /* libpmix would dereference the pointer. */
    if ((value->type == PMIX_DATA_ARRAY || value->type == PMIX_PROC) && !value->data.ptr)
        return PMIX_ERR_BAD_PARAM;

    const struct pshm_bfrops format =
        select_format(bfrops, bfrops->v3_module && has_only_v3_types(value));
    pmix_status_t status = pshm_buffer_pack(&buffer, &format, value, PMIX_VALUE);
    if (status != PMIX_SUCCESS)
        return status;

    const pmix_byte_object_t packed = pshm_buffer_get_unread(&buffer);
    uint64_t hash = pshm_hash_bytes(packed.bytes, packed.size).hash;
    *bytes = malloc(packed.size + sizeof(hash));
    if (!*bytes)
        return PMIX_ERR_NOMEM;
    memcpy(mempcpy(*bytes, packed.bytes, packed.size), &hash, sizeof(hash));
    *size = packed.size + sizeof(hash);
    return PMIX_SUCCESS;
}

pmix_status_t pshm_encode(const struct pshm_bfrops *bfrops, const pmix_value_t *value,
                          struct pshm_value *encoded)
{
    pmix_status_t status = PMIX_SUCCESS;
    size_t size = 0;

    *encoded = (struct pshm_value){.type = value->type, .encoding = get_encoding(value->type)};
    switch (encoded->encoding) {
    case PSHM_ENCODING_INLINE:
        size = get_scalar_size(value->type);
        /* The rest of the union may never have been written. */
        for (size_t i = 0; i < size; i++)
            encoded->scalar |= (uint64_t)((const uint8_t *)&value->data)[i] << (8 * i);
        break;
    case PSHM_ENCODING_STRING:
        encoded->bytes = value->data.string;
        size = encoded->bytes ? strlen(encoded->bytes) + 1 : 0;
        break;
    case PSHM_ENCODING_BYTES:
        encoded->bytes = value->data.bo.bytes;
        size = encoded->bytes ? value->data.bo.size : 0;
        break;
    default:
        status = pack_value(bfrops, value, &encoded->bytes, &size);
    }
    if (size == 0 && encoded->encoding != PSHM_ENCODING_PACKED)
        encoded->bytes = nullptr;
    if (size > PSHM_MAX_VALUE_SIZE) {
        pshm_encoded_clear(encoded);
        return PMIX_ERR_OUT_OF_RESOURCE;
    }
    encoded->size = (uint32_t)size;
    return status;
}

void pshm_encoded_clear(struct pshm_value *encoded)
{
    if (encoded->encoding == PSHM_ENCODING_PACKED)
        pshm_value_clear(encoded);
}

static pmix_status_t unpack_value(const struct pshm_bfrops *bfrops, const struct pshm_value *stored,
                                  pmix_value_t *value)
{
    const pmix_byte_object_t packed = {stored->bytes, pshm_get_packed_size(stored)};
    const struct pshm_bfrops format = select_format(bfrops, pshm_is_v3_packed(stored));
    struct pshm_buffer buffer;

    if (!format.module)
        return PMIX_ERR_NOT_FOUND;
    pshm_buffer_borrow(&buffer, &format, packed);
    return packed.size > 0 ? pshm_buffer_unpack(&buffer, &format, value, PMIX_VALUE)
                           : PMIX_ERR_UNPACK_FAILURE;
}

pmix_status_t pshm_decode(const struct pshm_bfrops *bfrops, struct pshm_value *stored,
                          pmix_value_t *value)
{
    pmix_status_t status = PMIX_SUCCESS;

    *value = (pmix_value_t){.type = stored->type};
    if (stored->encoding == PSHM_ENCODING_PACKED)
        status = unpack_value(bfrops, stored, value);
    else if (stored->encoding !=
             get_encoding(stored->type)) /* a scalar must not become a pointer */
        status = PMIX_ERR_UNPACK_FAILURE;
    else if (stored->encoding == PSHM_ENCODING_BYTES)
        value->data.bo = (pmix_byte_object_t){PSHM_TAKE(stored->bytes, nullptr), stored->size};
    else if (stored->encoding == PSHM_ENCODING_STRING)
        value->data.string = PSHM_TAKE(stored->bytes, nullptr);
    else
        value->data.uint64 = stored->scalar;
    if (status != PMIX_SUCCESS)
        *value = (pmix_value_t){.type = PMIX_UNDEF};
    pshm_value_clear(stored);
    return status;
}

pmix_status_t pshm_errno_to_status(int result)
{
    switch (result) {
    case 0:
        return PMIX_SUCCESS;
    case -ENOENT:
        return PMIX_ERR_NOT_FOUND;
    case -ENOMEM:
        return PMIX_ERR_NOMEM;
    case -EBADMSG:
        return PMIX_ERR_UNPACK_FAILURE;
    default:
        return PMIX_ERR_OUT_OF_RESOURCE;
    }
}
