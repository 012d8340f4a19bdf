/* The groups of unit tests. Each function returns its number of failed tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "tests/support/support.h"
#include "tests/unit/gds/harness.h"

#include <cmocka.h>

/* A test that registers a job. */
#define JOB_TEST(function) cmocka_unit_test_teardown(function, harness_deregister_job)

int run_client_fetch_tests(void);
int run_parameter_tests(void);
int run_limit_tests(void);
int run_registration_tests(void);
int run_store_tests(void);
int run_codec_tests(void);
