#include "tools/inspect/decode/value.h"

#include "tools/inspect/decode/types.h"
#include "tools/inspect/decode/unpack.h"
#include "tools/inspect/report.h"
#include "tools/inspect/support.h"

#include <limits.h>
#include <math.h>

constexpr int TRUNCATED_LENGTH = 64;
/* json-c counts in int, and escaping makes a string up to six times as long. */
constexpr int MAX_STRING_LENGTH = INT_MAX / 8;

/* JSON has no numbers that are not finite. */
static json_object *decode_real(const struct pshm_value *value)
{
    union {
        uint64_t scalar;
        float narrow;
        double wide;
    } bits = {value->scalar};
    bool narrow = value->size == sizeof bits.narrow;
    double real = narrow ? bits.narrow : bits.wide;
    PSHM_AUTO_FREE char *text = pshm_format("%.*g", narrow ? 9 : 17, real);

    /* Only LC_CTYPE comes from the environment, so the decimal separator is a period. */
    return isfinite(real) ? json_object_new_double_s(real, text) : json_object_new_string(text);
}

static json_object *decode_scalar(const struct pshm_value *value)
{
    unsigned unused_bits = value->size ? CHAR_BIT * (sizeof value->scalar - value->size) : 0;

    switch (pshm_get_type(value->type).kind) {
    case PSHM_KIND_BOOL:
        return json_object_new_boolean(value->scalar != 0);
    case PSHM_KIND_SIGNED_OCTET:
    case PSHM_KIND_SIGNED:
        return json_object_new_int64((int64_t)(value->scalar << unused_bits) >> unused_bits);
    case PSHM_KIND_REAL:
        return decode_real(value);
    default:
        return json_object_new_uint64(value->scalar);
    }
}

static json_object *decode_string(const char *string, size_t limit)
{
    PSHM_AUTO_FREE char *text =
        pshm_format("%.*s%s", (int)limit, string, strnlen(string, limit + 1) > limit ? "..." : "");

    return json_object_new_string(text);
}

static json_object *decode_bytes(const uint8_t *bytes, size_t size, size_t limit)
{
    static const char digits[] = "0123456789abcdef";
    size_t byte_count = size <= limit / 2 ? size : limit / 2 + 1;
    PSHM_AUTO_FREE char *text = pshm_check_allocation(calloc(2 * byte_count + 1, 1));

    for (size_t i = 0; i < byte_count; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 0xf];
    }
    return decode_string(text, limit);
}

/* A text table keeps thousands of rows in memory, and 64 KiB of packed structures expand to about
 * 1 MiB of JSON. JSON text that exceeds `limit` is therefore returned as a truncated string. */
static json_object *decode_packed(const struct pshm_header *header, const struct pshm_value *value,
                                  size_t limit)
{
    json_object *decoded = pshm_unpack_to_json(header, value);

    if (!decoded || limit == MAX_STRING_LENGTH)
        return decoded;

    size_t length;
    const char *text = pshm_check_allocation(json_object_to_json_string_length(
        decoded, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length));
    if (length <= limit)
        return decoded;

    json_object *truncated = pshm_check_allocation(decode_string(text, limit));
    json_object_put(decoded);
    return truncated;
}

static json_object *decode_value(const struct pshm_header *header, const struct pshm_value *value,
                                 size_t limit)
{
    switch (value->encoding) {
    case PSHM_ENCODING_INLINE:
        return value->size ? pshm_check_allocation(decode_scalar(value)) : nullptr;
    case PSHM_ENCODING_STRING:
        return value->size ? pshm_check_allocation(decode_string(value->bytes, limit)) : nullptr;
    case PSHM_ENCODING_BYTES:
        return pshm_check_allocation(decode_bytes(value->bytes, value->size, limit));
    default:
        return decode_packed(header, value, limit);
    }
}

void pshm_add_value_fields(json_object *row, const struct pshm_header *header,
                           const struct pshm_value *value, bool untruncated)
{
    const char *name = pshm_get_type(value->type).name;
    PSHM_AUTO_FREE char *numeric_name = name ? nullptr : pshm_format("type_%u", value->type);

    pshm_row_add_text(row, "type", name ?: numeric_name);
    pshm_row_add_number(row, "size", value->size);
    pshm_row_add(row, "value",
                 decode_value(header, value, untruncated ? MAX_STRING_LENGTH : TRUNCATED_LENGTH));
}
