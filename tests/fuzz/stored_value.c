/* The inspector's decoding of one value. An input is the encoding, the 16-bit type and the bytes.
 *
 * The target appends the checksum of a packed value, as any user can, so that mutated inputs reach
 * the decoder. */
#include <stdcountof.h>

#include "gds/value/codec.h"
#include "shmem/reader/lookup.h"
#include "tests/fuzz/target.h"
#include "tests/support/support.h"
#include "tests/unit/gds/harness.h"
#include "tools/inspect/decode/value.h"
#include "tools/inspect/report.h"

#include <sys/param.h>

constexpr int PREFIX_SIZE = 3;
/* Bounds of the JSON text: an element of a few bytes becomes an object with named members. */
constexpr int MAX_EXPANSION = 20;
constexpr int MAX_ROW_OVERHEAD = 128;
/* A table keeps thousands of truncated rows in memory. Escaping expands a byte to at most 6. */
constexpr int MAX_TRUNCATED_ROW_SIZE = MAX_ROW_OVERHEAD + 6 * 64;

/* Returns a value that satisfies the reader's checks, for pshm_value_clear(). */
static struct pshm_value parse_input(const uint8_t *input, size_t input_size)
{
    const uint8_t *payload = input + PREFIX_SIZE;
    size_t size = input_size - PREFIX_SIZE;
    struct pshm_value value = {.encoding = input[0] % PSHM_ENCODING_COUNT,
                               .type = input[1] | input[2] << 8};
    if (value.encoding == PSHM_ENCODING_INLINE) {
        value.size = MIN(size, sizeof(value.scalar));
        memcpy(&value.scalar, payload, value.size);
        return value;
    }
    uint64_t checksum = pshm_hash_bytes((const char *)payload, size).hash;
    value.size = size + (value.encoding == PSHM_ENCODING_PACKED ? sizeof(checksum) : 0);
    if (value.size == 0)
        return value;
    char *bytes = value.bytes = memcpy(allocate_zeroed(value.size, 1), payload, size);
    if (value.encoding == PSHM_ENCODING_PACKED)
        memcpy(bytes + size, &checksum, sizeof(checksum));
    else if (value.encoding == PSHM_ENCODING_STRING)
        bytes[size - 1] = '\0';
    return value;
}

/* Returns whether the row has a decoded value. */
static bool check_row(const struct pshm_value *value, bool untruncated)
{
    static const struct pshm_header header = {.bfrops_module = "v41"};
    json_object *row = pshm_row_create(), *decoded = nullptr;
    size_t text_size;
    pshm_add_value_fields(row, &header, value, untruncated);
    REQUIRE(json_object_object_get_ex(row, "value", &decoded));
    REQUIRE(json_object_to_json_string_length(row, JSON_C_TO_STRING_PLAIN, &text_size));
    REQUIRE(text_size <= MAX_ROW_OVERHEAD + MAX_EXPANSION * (size_t)value->size);
    REQUIRE(untruncated || text_size <= MAX_TRUNCATED_ROW_SIZE);
    bool is_decoded = decoded != nullptr;
    json_object_put(row);
    return is_decoded;
}

static bool run_value(const uint8_t *input, size_t input_size)
{
    if (input_size < PREFIX_SIZE)
        return false;
    PSHM_CLEANUP(pshm_value_clear) struct pshm_value value = parse_input(input, input_size);
    bool is_decoded = check_row(&value, false);
    REQUIRE(check_row(&value, true) == is_decoded);
    return is_decoded;
}

static void emit_value(emit_fn *emit, pmix_value_t value)
{
    PSHM_CLEANUP(pshm_encoded_clear) struct pshm_value encoded = {};
    struct pshm_bfrops bfrops;
    REQUIRE(pshm_find_segment_bfrops("v41", false, &bfrops));
    MUST(pshm_encode(&bfrops, &value, &encoded));
    size_t size =
        encoded.encoding == PSHM_ENCODING_PACKED ? pshm_get_packed_size(&encoded) : encoded.size;
    PSHM_AUTO_FREE uint8_t *input = allocate_zeroed(PREFIX_SIZE + size, 1);
    input[0] = encoded.encoding;
    input[1] = encoded.type;
    input[2] = encoded.type >> 8;
    memcpy(input + PREFIX_SIZE,
           encoded.encoding == PSHM_ENCODING_INLINE ? &encoded.scalar : encoded.bytes, size);
    emit(input, PREFIX_SIZE + size);
}

/* libpmix packs the seeds, one for each kind of value that the inspector decodes. */
static void make_value_seeds(emit_fn *emit)
{
    pmix_proc_t procs[] = {{"job1", 3}, {"", PMIX_RANK_WILDCARD}};
    pmix_envar_t variables[] = {{"PATH", "/bin", ':'}, {"EMPTY", nullptr, '\0'}};
    struct timeval times[40] = {{1700000000, 999999}, {-1, 0}};
    pmix_data_array_t arrays[] = {
        {PMIX_BOOL, 2, (bool[]){true, false}},
        {PMIX_UINT8, 2, (uint8_t[]){0, UINT8_MAX}},
        {PMIX_INT8, 2, (int8_t[]){INT8_MIN, INT8_MAX}},
        {PMIX_UINT64, 3, (uint64_t[]){0, 128, UINT64_MAX}},
        {PMIX_INT64, 3, (int64_t[]){-1, INT64_MIN, INT64_MAX}},
        {PMIX_STRING, 3, (char *[]){"text", "", nullptr}},
        {PMIX_PROC, countof(procs), procs},
        {PMIX_ENVAR, countof(variables), variables},
        {PMIX_TIMEVAL, countof(times), times},
    };
    const pmix_value_t values[] = {
        VALUE(PMIX_PROC, proc, procs),
        VALUE(PMIX_ENVAR, envar, variables[0]),
        VALUE(PMIX_TIMEVAL, tv, times[0]),
        VALUE(PMIX_INT16, int16, -2),
        VALUE(PMIX_FLOAT, fval, 0.5F),
        VALUE(PMIX_DOUBLE, dval, -1e300),
        VALUE(PMIX_STRING, string,
              "a string that is longer than the 64 bytes that a table displays of it"),
        VALUE(PMIX_BYTE_OBJECT, bo, ((pmix_byte_object_t){(char[40]){1, 2}, 40})),
    };
    harness_start();
    for (size_t i = 0; i < countof(arrays); i++)
        emit_value(emit, VALUE(PMIX_DATA_ARRAY, darray, &arrays[i]));
    for (size_t i = 0; i < countof(values); i++)
        emit_value(emit, values[i]);
}

const struct target value_target = {"value", run_value, make_value_seeds};
