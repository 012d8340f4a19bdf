#include "pmi/server/records.h"

#include "shmem/util/array.h"
#include "shmem/util/cleanup.h"

/* The key and the value follow, each with a NUL. */
struct record_header {
    uint8_t kind;
    uint8_t key_length;
    uint16_t value_length;
};

size_t pshm_pmi_get_record_size(size_t key_length, size_t value_length)
{
    return sizeof(struct record_header) + key_length + 1 + value_length + 1;
}

bool pshm_pmi_log_append(struct pshm_pmi_log *log, enum pshm_pmi_record_kind kind, const char *key,
                         const char *value)
{
    const struct record_header header = {kind, (uint8_t)strlen(key), (uint16_t)strlen(value)};
    size_t size = pshm_pmi_get_record_size(header.key_length, header.value_length);

    if (PSHM_RESERVE(log->bytes, log->capacity, log->size + size) < 0)
        return false;

    char *next = mempcpy(log->bytes + log->size, &header, sizeof(header));
    memcpy(mempcpy(next, key, header.key_length + 1U), value, header.value_length + 1U);
    log->size += size;
    log->count++;
    return true;
}

void pshm_pmi_log_clear(struct pshm_pmi_log *log)
{
    free(log->bytes);
    *log = (struct pshm_pmi_log){};
}

static bool is_string(const char *bytes, size_t length)
{
    return memchr(bytes, '\0', length + 1) == bytes + length;
}

size_t pshm_pmi_read_record(const char *bytes, size_t size, struct pshm_pmi_record *record)
{
    struct record_header header;

    if (size < sizeof(header))
        return 0;
    memcpy(&header, bytes, sizeof(header));

    size_t record_size = pshm_pmi_get_record_size(header.key_length, header.value_length);
    if (record_size > size || header.kind >= PSHM_PMI_RECORD_KIND_COUNT ||
        header.value_length > PSHM_PMI_MAX_VALUE_LENGTH)
        return 0;

    const char *key = bytes + sizeof(header);
    *record = (struct pshm_pmi_record){header.kind, key, header.key_length,
                                       key + header.key_length + 1, header.value_length};
    return record->key_length > 0 && is_string(key, record->key_length) &&
                   is_string(record->value, record->value_length)
               ? record_size
               : 0;
}

static int compare_parts(const void *left, const void *right)
{
    uint32_t a = ((const struct pshm_pmi_part *)left)->header.first_rank;
    uint32_t b = ((const struct pshm_pmi_part *)right)->header.first_rank;

    return (a > b) - (a < b);
}

ssize_t pshm_pmi_split_parts(const char *bytes, size_t size, struct pshm_pmi_part **parts)
{
    PSHM_AUTO_FREE struct pshm_pmi_part *found = nullptr;
    size_t capacity = 0;
    size_t count = 0;

    for (const char *end = bytes + size; bytes < end; count++) {
        struct pshm_pmi_part_header header;

        if ((size_t)(end - bytes) < sizeof(header))
            return -EBADMSG;
        memcpy(&header, bytes, sizeof(header));
        bytes += sizeof(header);
        if (header.magic != PSHM_PMI_PART_MAGIC || header.size > (size_t)(end - bytes) ||
            header.record_count > header.size / sizeof(struct record_header))
            return -EBADMSG;
        if (PSHM_RESERVE(found, capacity, count + 1) < 0)
            return -ENOMEM;
        found[count] = (struct pshm_pmi_part){header, bytes};
        bytes += header.size;
    }
    if (!found)
        return -EBADMSG;
    qsort(found, count, sizeof(*found), compare_parts);
    *parts = PSHM_TAKE(found, nullptr);
    return (ssize_t)count;
}
