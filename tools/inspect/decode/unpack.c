/* The bfrops modules v4 to v61 encode an integer wider than a byte as a base-128 varint, least
 * significant group first, with zigzag encoding if it is signed. v3 encodes it big-endian, and puts
 * the type of fixed width before each run of a generic type. */
#include "tools/inspect/decode/unpack.h"

#include "shmem/reader/lookup.h"
#include "tools/inspect/decode/types.h"
#include "tools/inspect/report.h"
#include "tools/inspect/support.h"

/* A decoded element takes about a hundred times the memory of a packed one. */
constexpr int MAX_PACKED_SIZE = 65536;
constexpr int GROUPS_BEFORE_LAST_BYTE = 8;

/* After a failure, reads return zero. */
struct cursor {
    const uint8_t *next;
    size_t remaining;
    bool is_v3;
    bool failed;
};

static uint8_t read_byte(struct cursor *cursor)
{
    cursor->failed |= cursor->remaining == 0;
    if (cursor->failed)
        return 0;
    cursor->remaining--;
    return *cursor->next++;
}

static uint64_t read_varint(struct cursor *cursor)
{
    uint64_t number = 0;

    for (unsigned group = 0; group < GROUPS_BEFORE_LAST_BYTE; group++) {
        uint8_t byte = read_byte(cursor);

        number |= (uint64_t)(byte & 0x7f) << 7 * group;
        if (!(byte & 0x80))
            return number;
    }
    return number | (uint64_t)read_byte(cursor) << 7 * GROUPS_BEFORE_LAST_BYTE;
}

static uint64_t read_unsigned(struct cursor *cursor, unsigned width)
{
    uint64_t number = 0;

    if (!cursor->is_v3)
        return read_varint(cursor);
    for (unsigned i = 0; i < width; i++)
        number = number << 8 | read_byte(cursor);
    return number;
}

static int64_t read_signed(struct cursor *cursor, unsigned width)
{
    uint64_t bits = read_unsigned(cursor, width);
    unsigned unused_bit_count = (64 - 8 * width) % 64;

    if (cursor->is_v3)
        return (int64_t)(bits << unused_bit_count) >> unused_bit_count;
    return (int64_t)(bits & 1 ? ~(bits >> 1) : bits >> 1);
}

static uint64_t read_type(struct cursor *cursor)
{
    return read_unsigned(cursor, sizeof(uint16_t));
}

static void skip_generic_tag(struct cursor *cursor)
{
    if (cursor->is_v3)
        (void)read_type(cursor);
}

static json_object *read_string(struct cursor *cursor)
{
    uint64_t size = (uint64_t)read_signed(cursor, sizeof(int32_t));
    const char *text = (const char *)cursor->next;

    cursor->failed |= size > cursor->remaining;
    if (cursor->failed || size == 0)
        return nullptr;
    cursor->next += size;
    cursor->remaining -= size;
    return pshm_check_allocation(json_object_new_string_len(text, (int)strnlen(text, size)));
}

static json_object *read_structure(struct cursor *cursor, enum pshm_type_kind kind)
{
    json_object *fields = pshm_row_create();

    if (kind == PSHM_KIND_PROC) {
        pshm_row_add(fields, "namespace", read_string(cursor));
        pshm_row_add_number(fields, "rank", read_unsigned(cursor, sizeof(uint32_t)));
    } else if (kind == PSHM_KIND_TIMEVAL) {
        pshm_row_add(fields, "seconds",
                     json_object_new_int64(read_signed(cursor, sizeof(int64_t))));
        pshm_row_add(fields, "microseconds",
                     json_object_new_int64(read_signed(cursor, sizeof(int64_t))));
    } else {
        pshm_row_add(fields, "name", read_string(cursor));
        pshm_row_add(fields, "value", read_string(cursor));
        pshm_row_add_text(fields, "separator", (char[]){(char)read_byte(cursor), '\0'});
    }
    return fields;
}

static json_object *read_element(struct cursor *cursor, struct pshm_type type)
{
    switch (type.kind) {
    case PSHM_KIND_BOOL:
        return json_object_new_boolean(read_byte(cursor) != 0);
    case PSHM_KIND_OCTET:
        return json_object_new_int64(read_byte(cursor));
    case PSHM_KIND_SIGNED_OCTET:
        return json_object_new_int64((int8_t)read_byte(cursor));
    case PSHM_KIND_UNSIGNED:
        return json_object_new_uint64(read_unsigned(cursor, type.width));
    case PSHM_KIND_SIGNED:
        return json_object_new_int64(read_signed(cursor, type.width));
    case PSHM_KIND_STRING:
        return read_string(cursor);
    case PSHM_KIND_PROC:
    case PSHM_KIND_TIMEVAL:
    case PSHM_KIND_ENVAR:
        return read_structure(cursor, type.kind);
    default:
        cursor->failed = true;
        return nullptr;
    }
}

static json_object *read_array(struct cursor *cursor)
{
    struct pshm_type type = pshm_get_type(read_type(cursor));
    json_object *array = pshm_check_allocation(json_object_new_array());

    skip_generic_tag(cursor);

    uint64_t remaining = read_unsigned(cursor, sizeof(uint64_t));
    if (type.is_generic && remaining > 0)
        skip_generic_tag(cursor);
    for (; remaining > 0 && !cursor->failed; remaining--)
        if (json_object_array_add(array, read_element(cursor, type)) != 0)
            pshm_exit_out_of_memory();
    return array;
}

json_object *pshm_unpack_to_json(const struct pshm_header *header, const struct pshm_value *value)
{
    struct cursor cursor = {.next = value->bytes,
                            .remaining = pshm_get_packed_size(value),
                            .is_v3 = pshm_is_v3_packed(value)};
    struct pshm_type type = pshm_get_type(value->type);

    /* A count of one and the type come first. */
    if (!(cursor.is_v3 || pshm_is_varint_format(header->bfrops_module)) ||
        header->bfrops_described || value->size > MAX_PACKED_SIZE ||
        read_signed(&cursor, sizeof(int32_t)) != 1 || read_type(&cursor) != value->type)
        return nullptr;

    json_object *decoded =
        type.kind == PSHM_KIND_ARRAY ? read_array(&cursor) : read_element(&cursor, type);
    if (!cursor.failed && cursor.remaining == 0)
        return decoded;
    json_object_put(decoded);
    return nullptr;
}
