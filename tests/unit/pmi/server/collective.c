#include <string.h>

#include "pmi/server/records.h"
#include "shmem/util/cleanup.h"
#include "tests/unit/pmi/groups.h"

#define RING "cmd=ring;ring-count=1;ring-left=l;ring-right=r;"

static void replaces_values_at_each_barrier(void **)
{
    START_JOB(.node_count = 3, .rank_count = 7, .is_cyclic = true);
    for (uint32_t round = 0; round < 7; round++) {
        put_pair(round, "key", format_text("%u", round));
        assert_pair(round, "key", round > 0 ? format_text("%u", round - 1) : nullptr);
        run_barrier();
        for (uint32_t rank = 0; rank < 7; rank++)
            assert_pair(rank, "key", format_text("%u", round));
    }
    assert_int_equal(cluster.exchange_count, 7);
    assert_int_equal(get_node(0)->service->pairs->barriers, 7);
}

static const char *make_large_value(uint32_t rank, unsigned index)
{
    return format_text("%u-%01000u", rank, index);
}

/* Rank 0 needs the most exchanges, and so puts the last value of the shared key. */
static void check_large_barrier(uint32_t node_count)
{
    static const unsigned pair_counts[] = {2500, 0, 800, 20};

    START_JOB(.node_count = node_count, .rank_count = 4);
    for (uint32_t rank = 4; rank-- > 0;) {
        for (unsigned i = 0; i < pair_counts[rank]; i++)
            put_pair(rank, format_text("%u.%u", rank, i), make_large_value(rank, i));
        put_pair(rank, "shared", format_text("%u", rank));
    }
    run_barrier();
    for (uint32_t rank = 0; rank < 4; rank++) {
        assert_int_equal(get_node(rank)->service->pairs->count, 2500 + 800 + 20 + 2);
        assert_pair(rank, "shared", "0");
        for (unsigned i = 0; i < pair_counts[rank]; i++)
            assert_pair((rank + i) % 4, format_text("%u.%u", rank, i), make_large_value(rank, i));
    }
    run_barrier();
}

static void splits_a_large_barrier(void **)
{
    check_large_barrier(4);
    assert_true(cluster.exchange_count >= 5);
    stop_cluster();
    check_large_barrier(1);
    assert_int_equal(cluster.exchange_count, 0);
}

static void resolves_a_duplicate_key_equally_on_all_nodes(void **)
{
    START_JOB(.node_count = 4, .rank_count = 4);
    for (uint32_t rank = 4; rank-- > 0;)
        put_pair(rank, "key", format_text("%u", rank));
    run_barrier();
    for (uint32_t rank = 0; rank < 4; rank++)
        assert_pair(rank, "key", "3");
}

static void check_ring(struct cluster_options options)
{
    uint32_t size = options.rank_count;

    start_job(options);
    put_pair(0, "key", "value");
    for (unsigned round = 0; round < 2; round++) {
        for (uint32_t rank = 0; rank < size; rank++)
            send_request(rank,
                         format_text("cmd=ring;ring-count=1;ring-left=l;;%u.%u;ring-right=r %u.%u;",
                                     rank, round, rank, round));
        for (uint32_t rank = 0; rank < size; rank++)
            assert_received(
                rank,
                format_text(
                    "cmd=ring-response;rc=0;ring-count=%u;ring-left=r %u.%u;ring-right=l;;%u.%u;",
                    rank, (rank + size - 1) % size, round, (rank + 1) % size, round));
    }
    run_barrier();
    assert_pair(size - 1, "key", "value");
    stop_cluster();
}

static void orders_the_ring_by_rank(void **)
{
    for (uint32_t node_count = 1; node_count <= 3; node_count++)
        for (uint32_t rank_count = node_count; rank_count <= 7; rank_count++) {
            check_ring((struct cluster_options){node_count, rank_count, .is_cyclic = false});
            check_ring((struct cluster_options){node_count, rank_count, .is_cyclic = true});
        }
}

static void rejects_a_ring_that_meets_a_barrier(void **)
{
    START_JOB(.node_count = 2, .rank_count = 2);
    assert_reply(0, FENCE, "");
    assert_reply(1, "cmd=ring;ring-left=l;", "cmd=ring-response;rc=6;errmsg=value_missing;");
    assert_reply(1, RING, "cmd=ring-response;rc=14;errmsg=a_neighbor_is_in_a_barrier;");
    stop_cluster();
    START_JOB(.node_count = 1, .rank_count = 2);
    assert_reply(0, FENCE, "");
    assert_reply(1, RING, "cmd=ring-response;rc=-1;errmsg=the_step_has_failed;");
    assert_received(0, FENCE_FAILURE);
    assert_job_failed(1, "others in PMIX_Ring");
}

static void completes_a_barrier_in_which_a_client_dies(void **)
{
    START_JOB(.node_count = 2, .rank_count = 4);
    put_pair(0, "key", "value");
    send_request(0, FENCE);
    close_client(0);
    advance_seconds(60);
    for (uint32_t rank = 1; rank < 4; rank++)
        send_request(rank, FENCE);
    for (uint32_t rank = 1; rank < 4; rank++)
        assert_received(rank, FENCE_REPLY);
    assert_pair(3, "key", "value");
    assert_int_equal(cluster.abort_count, 0);
}

static void counts_a_rank_once_in_a_barrier(void **)
{
    START_JOB(.node_count = 1, .rank_count = 2);
    assert_reply(0, FENCE, "");
    assert_reply(0, PMI2_INIT, PMI2_INIT_REPLY);
    assert_reply(0, FENCE, FENCE_FAILURE);
    assert_job_failed(1, "a program of rank 0 has exited in a barrier");
}

static void check_failed_exchange(const char *data, size_t size, const char *cause)
{
    START_JOB(.node_count = 2, .rank_count = 2);
    assert_reply(0, FENCE, "");
    complete_exchange(get_node(0), data, size);
    run_cluster();
    assert_received(0, FENCE_FAILURE);
    assert_reply(0, FENCE, FENCE_FAILURE);
    assert_job_failed(1, cause);
    tear_down_cluster(nullptr);
}

static void reports_a_failed_exchange(void **)
{
    check_failed_exchange(nullptr, 0, "the host's fence has failed");
}

static void check_malformed_record(const char *record, uint32_t size)
{
    const struct pshm_pmi_part_header header = {PSHM_PMI_PART_MAGIC, .flags = PSHM_PMI_PART_ARRIVED,
                                                .record_count = 1, .size = size};
    char part[256];

    memcpy(mempcpy(part, &header, sizeof(header)), record, size);
    check_failed_exchange(part, sizeof(header) + size, "malformed PMI data");
}

static void rejects_a_malformed_exchange(void **)
{
    const struct pshm_pmi_part_header truncated = {PSHM_PMI_PART_MAGIC, .size = 1};

    check_failed_exchange("", 0, "malformed PMI data");
    check_failed_exchange(repeat_character('x', 20), 20, "malformed PMI data");
    check_failed_exchange((const char *)&truncated, sizeof(truncated), "malformed PMI data");
    /* The kind, the length of the key, two bytes for that of the value, and both strings. */
    check_malformed_record("\x7f\1\0\0k\0", 7);
    check_malformed_record("\0\2\0\0k\0", 7);
    check_malformed_record("\0\1\0\0kk", 7);
    check_malformed_record("\0\3\0\0k\0k\0", 9);
    check_malformed_record("\0\0\0\0\0", 6);
}

static void fail_barrier(const char *cause)
{
    for (uint32_t rank = 0; rank < cluster.options.rank_count; rank++)
        send_request(rank, FENCE);
    for (uint32_t rank = 0; rank < cluster.options.rank_count; rank++)
        assert_received(rank, FENCE_FAILURE);
    assert_job_failed(cluster.options.node_count, cause);
}

static void limits_the_pairs_of_all_nodes(void **)
{
    START_JOB(.node_count = 2, .rank_count = 2, .limits.pair_count = 2);
    put_pair(0, "a", "1");
    put_pair(1, "b", "2");
    fail_barrier("exceed the limit of 2 pairs");
}

static void limits_the_names_of_all_nodes(void **)
{
    START_JOB(.node_count = 3, .rank_count = 3, .limits.name_count = 1);
    for (uint32_t rank = 0; rank < 3; rank++)
        assert_reply(rank, format_text("cmd=publish_name service=%u port=p\n", rank),
                     "cmd=publish_result rc=0 info=ok\n");
    fail_barrier("names exceed the limit of 1");
}

static void reports_a_full_segment(void **)
{
    START_JOB(.node_count = 1, .rank_count = 2, .max_size = 256 << 10);
    for (unsigned i = 0; i < 300; i++)
        put_pair(0, format_text("%u", i), make_large_value(0, i));
    fail_barrier("max_size");
    assert_pair(1, "0", make_large_value(0, 0));
}

int run_collective_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(replaces_values_at_each_barrier),
        CLUSTER_TEST(splits_a_large_barrier),
        CLUSTER_TEST(resolves_a_duplicate_key_equally_on_all_nodes),
        CLUSTER_TEST(orders_the_ring_by_rank),
        CLUSTER_TEST(rejects_a_ring_that_meets_a_barrier),
        CLUSTER_TEST(completes_a_barrier_in_which_a_client_dies),
        CLUSTER_TEST(counts_a_rank_once_in_a_barrier),
        CLUSTER_TEST(reports_a_failed_exchange),
        CLUSTER_TEST(rejects_a_malformed_exchange),
        CLUSTER_TEST(limits_the_pairs_of_all_nodes),
        CLUSTER_TEST(limits_the_names_of_all_nodes),
        CLUSTER_TEST(reports_a_full_segment),
    };

    return cmocka_run_group_tests_name("collective", tests, nullptr, nullptr);
}
