#include "tests/unit/gds/groups.h"

int main(void)
{
    harness_start();

    int failure_count = run_parameter_tests();
    failure_count += run_codec_tests();
    failure_count += run_registration_tests();
    failure_count += run_store_tests();
    failure_count += run_client_fetch_tests();
    failure_count += run_limit_tests();
    return failure_count > 0;
}
