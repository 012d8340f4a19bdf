/* pshm_parse_size(). */
#include "shmem/util/parse.h"

#include <errno.h>
#include <stdcountof.h>

#include "tests/unit/shmem/fixture.h"

static void test_valid_sizes_are_parsed(void **)
{
    static const struct {
        const char *text;
        uint64_t size;
    } cases[] = {
        {"0", 0},         {"4096", 4096},          {"12 B", 12},          {"512k", 512 << 10},
        {"2MB", 2 << 20}, {" 2 mib\r\n", 2 << 20}, {"1.5 GiB", 3U << 29}, {"1T", UINT64_C(1) << 40},
    };
    uint64_t size;

    for (size_t i = 0; i < countof(cases); i++) {
        assert_int_equal(pshm_parse_size(cases[i].text, &size), 0);
        assert_int_equal(size, cases[i].size);
    }
}

static void test_invalid_sizes_are_rejected(void **)
{
    static const char *const invalid_sizes[] = {"",    " ",    "-1",  "M",  "1,5G",
                                                "1 2", "0x10", "1e3", "1Q", "inf"};
    uint64_t size;

    for (size_t i = 0; i < countof(invalid_sizes); i++)
        assert_int_equal(pshm_parse_size(invalid_sizes[i], &size), -EINVAL);
    assert_int_equal(pshm_parse_size("99999999999T", &size), -ERANGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_valid_sizes_are_parsed),
        cmocka_unit_test(test_invalid_sizes_are_rejected),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
