#include <string.h>

#include "tests/unit/pmi/groups.h"

#define PUT_ATTRIBUTE_REPLY "cmd=info-putnodeattr-response;rc=0;"
#define WAIT_FOR_ATTRIBUTE "cmd=info-getnodeattr;key=k;wait=TRUE;"
#define ATTRIBUTE_REPLY(value) "cmd=info-getnodeattr-response;rc=0;found=TRUE;value=" value ";"
#define PUBLISH_REPLY "cmd=name-publish-response;rc=0;info=ok;"
#define NAME_NOT_FOUND "cmd=lookup_result rc=14 msg=name_not_found info=fail\n"

static void carries_special_characters_across_protocols(void **)
{
    START_JOB(.node_count = 2, .rank_count = 2);
    assert_reply(0, "cmd=put kvsname=5.0 key=a;=b value= x;y=z ;\n", "cmd=put_result rc=0\n");
    put_pair(1, "c", ";; key=v;;");
    put_pair(1, "empty", "");
    put_pair(1, "lines", "a\nb");
    assert_reply(0, "cmd=get key=a;=b\n", "cmd=get_result rc=-1 msg=key_not_found info=fail\n");
    assert_reply(0, "cmd=barrier_in\n", "");
    assert_reply(1, FENCE, FENCE_REPLY);
    assert_received(0, "cmd=barrier_out rc=0\n");
    assert_pair(1, "a;;=b", " x;;y=z ;;");
    assert_pair(1, "lines", "a\nb");
    assert_reply(0, "cmd=get key=c\n", "cmd=get_result rc=0 value=; key=v;\n");
    assert_reply(0, "cmd=get key=empty\n", "cmd=get_result rc=0 value=\n");
    assert_reply(0, "cmd=get key=lines\n",
                 "cmd=get_result rc=6 msg=value_has_a_newline info=fail\n");
}

static void assert_put_refused(const char *fields, int status, const char *reason)
{
    assert_reply(0, format_text("cmd=kvs-put;%s", fields),
                 format_text("cmd=kvs-put-response;rc=%d;errmsg=%s;", status, reason));
}

static void limits_keys_and_values(void **)
{
    START_JOB(.node_count = 2, .rank_count = 2);
    assert_put_refused("value=v;", 4, "key_missing");
    assert_put_refused("key=;value=v;", 4, "key_missing");
    assert_put_refused("key=k;", 6, "value_missing");
    assert_put_refused(format_text("key=%s;value=v;", repeat_character('k', 65)), 5,
                       "key_too_long");
    assert_put_refused(format_text("key=k;value=%s;", repeat_character('v', 1025)), 7,
                       "value_too_long");
    assert_reply(0, format_text("cmd=lookup_name service=%s\n", repeat_character('n', 256)),
                 "cmd=lookup_result rc=5 msg=key_too_long info=fail\n");
    put_pair(0, repeat_character('k', 64), repeat_character(';', 2048));
    run_barrier();
    assert_pair(1, repeat_character('k', 64), repeat_character(';', 2048));
    assert_pair(1, "k", nullptr);
}

/* The process mapping is a pair too. */
static void limits_the_pair_count(void **)
{
    START_JOB(.node_count = 1, .rank_count = 2, .limits.pair_count = 3);
    put_pair(0, "a", "1");
    run_barrier();
    put_pair(1, "b", "2");
    assert_put_refused("key=c;value=3;", 2, "too_many_pairs");
    run_barrier();
    assert_pair(1, "b", "2");
    assert_pair(1, "c", nullptr);
}

static void check_byte_limit(struct pshm_pmi_limits limits)
{
    START_JOB(.node_count = 1, .rank_count = 2, .limits = limits);
    put_pair(0, "a", repeat_character('a', 600));
    assert_put_refused(format_text("key=b;value=%s;", repeat_character('b', 600)), 2,
                       "too_many_bytes");
    put_pair(1, "c", "small");
    run_barrier();
    assert_pair(1, "b", nullptr);
    assert_pair(0, "c", "small");
}

static void limits_the_bytes_of_the_job(void **)
{
    check_byte_limit((struct pshm_pmi_limits){.pair_bytes = 1000});
    assert_put_refused(format_text("key=b;value=%s;", repeat_character('b', 600)), 2,
                       "too_many_bytes");
}

static void limits_the_bytes_between_barriers(void **)
{
    check_byte_limit((struct pshm_pmi_limits){.staged_bytes = 1000});
    put_pair(0, "b", repeat_character('b', 600));
}

static void limits_attributes_and_names(void **)
{
    START_JOB(.node_count = 1, .rank_count = 2, .limits.name_count = 1);
    assert_reply(0, "cmd=info-putnodeattr;key=k;value=1;", PUT_ATTRIBUTE_REPLY);
    assert_reply(0, "cmd=info-putnodeattr;key=other;value=1;",
                 "cmd=info-putnodeattr-response;rc=2;errmsg=too_many_names;");
    assert_reply(1, "cmd=info-putnodeattr;key=k;value=2;", PUT_ATTRIBUTE_REPLY);
    assert_reply(0, WAIT_FOR_ATTRIBUTE, ATTRIBUTE_REPLY("2"));
    assert_reply(0, "cmd=name-publish;name=a;port=1;", PUBLISH_REPLY);
    assert_reply(0, "cmd=name-publish;name=b;port=2;",
                 "cmd=name-publish-response;rc=2;errmsg=too_many_names;");
    assert_reply(1, "cmd=name-unpublish;name=a;", "cmd=name-unpublish-response;rc=0;info=ok;");
    assert_reply(1, "cmd=name-publish;name=c;port=3;", PUBLISH_REPLY);
    run_barrier();
    assert_reply(0, "cmd=lookup_name service=b\n", NAME_NOT_FOUND);
    assert_reply(0, "cmd=lookup_name service=c\n", "cmd=lookup_result rc=0 info=ok port=3\n");
    assert_int_equal(warning_count, 0);
}

static void keeps_a_name_whose_replacement_is_refused(void **)
{
    START_JOB(.node_count = 1, .rank_count = 1, .limits.pair_count = 2);
    assert_reply(0, "cmd=name-publish;name=a;port=old;", PUBLISH_REPLY);
    assert_reply(0, "cmd=name-publish;name=a;port=new;",
                 "cmd=name-publish-response;rc=2;errmsg=too_many_pairs;");
    assert_reply(0, "cmd=lookup_name service=a\n", "cmd=lookup_result rc=0 info=ok port=old\n");
}

static void publishes_names_to_other_nodes_at_a_barrier(void **)
{
    START_JOB(.node_count = 2, .rank_count = 4);
    assert_reply(0, "cmd=publish_name service=s port=a b;c\n", "cmd=publish_result rc=0 info=ok\n");
    assert_reply(1, "cmd=lookup_name service=s\n", "cmd=lookup_result rc=0 info=ok port=a b;c\n");
    assert_reply(2, "cmd=lookup_name service=s\n", NAME_NOT_FOUND);
    assert_reply(3, "cmd=name-unpublish;name=s;",
                 "cmd=name-unpublish-response;rc=14;errmsg=name_not_found;");
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning, "use --mpi=pmi2"));
    run_barrier();
    assert_reply(2, "cmd=name-lookup;name=s;",
                 "cmd=name-lookup-response;rc=0;info=ok;found=TRUE;value=a b;;c;port=a b;;c;");
    assert_reply(3, "cmd=unpublish_name service=s\n", "cmd=unpublish_result rc=0 info=ok\n");
    assert_reply(2, "cmd=lookup_name service=s\n", NAME_NOT_FOUND);
    run_barrier();
    assert_reply(0, "cmd=lookup_name service=s\n", NAME_NOT_FOUND);
}

static void answers_job_attributes(void **)
{
    static const char *const attributes[][2] = {{"PMI_process_mapping", PROCESS_MAPPING},
                                                {"universeSize", "4"},
                                                {"mpi_reserved_ports", RESERVED_PORTS},
                                                {}};

    START_JOB(.node_count = 2, .rank_count = 4);
    for (size_t i = 0; attributes[i][0]; i++)
        assert_reply(2, format_text("cmd=info-getjobattr;key=%s;", attributes[i][0]),
                     format_text("cmd=info-getjobattr-response;rc=0;found=TRUE;value=%s;",
                                 attributes[i][1]));
    assert_reply(2, "cmd=info-getjobattr;key=other;",
                 "cmd=info-getjobattr-response;rc=0;found=FALSE;");
    send_request(2, "cmd=info-getjobattr;key=PMI_netinfo_of_task;");

    const char *reply = receive_text(cluster.client_fds[2]);
    assert_non_null(strstr(reply, "rc=0;found=TRUE;value=("));
    assert_string_equal(reply + strlen(reply) - 2, ");");
    assert_null(strstr(reply, "127.0.0.1"));
}

static void wakes_the_waiters_for_a_node_attribute(void **)
{
    START_JOB(.node_count = 2, .rank_count = 8);
    assert_reply(0, "cmd=info-getnodeattr;key=k;wait=FALSE;",
                 "cmd=info-getnodeattr-response;rc=0;found=FALSE;");
    assert_reply(0, WAIT_FOR_ATTRIBUTE, "");
    assert_reply(1, WAIT_FOR_ATTRIBUTE, "");
    assert_reply(2, "cmd=info-getnodeattr;key=other;wait=TRUE;", "");
    assert_reply(4, WAIT_FOR_ATTRIBUTE, "");
    assert_reply(3, "cmd=info-putnodeattr;key=k;value=v;", PUT_ATTRIBUTE_REPLY);
    assert_received(0, ATTRIBUTE_REPLY("v"));
    assert_received(1, ATTRIBUTE_REPLY("v"));
    assert_received(2, "");
    assert_received(4, "");
}

static void start_next_program(uint32_t rank)
{
    assert_reply(rank, "cmd=finalize;", "cmd=finalize-response;rc=0;");
    assert_reply(rank, PMI2_INIT, PMI2_INIT_REPLY);
}

static void separates_the_attributes_of_consecutive_programs(void **)
{
    START_JOB(.node_count = 1, .rank_count = 3);
    assert_reply(0, "cmd=info-putnodeattr;key=k;value=first;", PUT_ATTRIBUTE_REPLY);
    assert_reply(1, WAIT_FOR_ATTRIBUTE, ATTRIBUTE_REPLY("first"));
    start_next_program(1);
    assert_reply(1, WAIT_FOR_ATTRIBUTE, "");
    start_next_program(0);
    /* A program that does not synchronize starts no generation. */
    start_next_program(0);
    assert_reply(0, "cmd=info-putnodeattr;key=k;value=second;", PUT_ATTRIBUTE_REPLY);
    assert_received(1, ATTRIBUTE_REPLY("second"));
    assert_reply(2, WAIT_FOR_ATTRIBUTE, ATTRIBUTE_REPLY("first"));
}

int run_store_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(carries_special_characters_across_protocols),
        CLUSTER_TEST(limits_keys_and_values),
        CLUSTER_TEST(limits_the_pair_count),
        CLUSTER_TEST(limits_the_bytes_of_the_job),
        CLUSTER_TEST(limits_the_bytes_between_barriers),
        CLUSTER_TEST(limits_attributes_and_names),
        CLUSTER_TEST(keeps_a_name_whose_replacement_is_refused),
        CLUSTER_TEST(publishes_names_to_other_nodes_at_a_barrier),
        CLUSTER_TEST(answers_job_attributes),
        CLUSTER_TEST(wakes_the_waiters_for_a_node_attribute),
        CLUSTER_TEST(separates_the_attributes_of_consecutive_programs),
    };

    return cmocka_run_group_tests_name("store", tests, nullptr, nullptr);
}
