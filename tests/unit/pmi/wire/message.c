#include <errno.h>
#include <stdcountof.h>
#include <string.h>

#include "tests/unit/pmi/groups.h"

static char buffer[PSHM_PMI_MAX_MESSAGE_SIZE];

static ssize_t find_message(const char *text)
{
    return pshm_pmi_find_message(text, strlen(text));
}

static bool parse_request(const char *text, struct pshm_pmi_message *message)
{
    text = frame_reply(text);
    assert_int_equal(find_message(text), strlen(text));
    (void)stpcpy(buffer, text);
    return pshm_pmi_parse_request(buffer, strlen(text), message);
}

static void finds_the_end_of_a_message(void **)
{
    static const char *const samples[] = {"cmd=a\n", "6     cmd=a;", "     6cmd=a;", "  6   cmd=a;",
                                          "mcmd=spawn\nnprocs=1\nendcmd\n"};

    for (size_t i = 0; i < countof(samples); i++) {
        for (size_t size = 0; size < strlen(samples[i]); size++)
            assert_int_equal(pshm_pmi_find_message(samples[i], size), 0);
        assert_int_equal(find_message(format_text("%scmd=b\n", samples[i])), strlen(samples[i]));
    }
}

static void rejects_invalid_framing(void **)
{
    static const char *const samples[] = {"x",      "\n",     "cmd ",  "0     ",
                                          "      ", "1 2   ", "12x   "};

    for (size_t i = 0; i < countof(samples); i++)
        assert_int_equal(find_message(samples[i]), -EPROTO);
}

static void limits_the_message_size(void **)
{
    constexpr size_t limit = PSHM_PMI_MAX_MESSAGE_SIZE;

    assert_int_equal(find_message(format_text("cmd=%s\n", repeat_character('a', limit - 5))),
                     limit);
    assert_int_equal(find_message(format_text("cmd=%s\n", repeat_character('a', limit - 4))),
                     -EMSGSIZE);
    assert_int_equal(find_message(format_text("%-6zu", limit - 6)), 0);
    assert_int_equal(find_message(format_text("%-6zu", limit - 5)), -EMSGSIZE);
    for (unsigned version = 1; version <= 2; version++) {
        size_t length = limit - strlen(version == 1 ? "cmd=a v=\n" : "123456cmd=a;v=;");
        struct pshm_pmi_message message = {version, "a", {{"v", repeat_character('x', length)}}};

        assert_int_equal(pshm_pmi_format_message(&message, buffer), limit);
        message.fields[0].value = repeat_character('x', length + 1);
        assert_int_equal(pshm_pmi_format_message(&message, buffer), 0);
    }
}

static void parses_special_characters(void **)
{
    struct pshm_pmi_message message;

    assert_true(parse_request("cmd=put  key=a=b value= c; d=e \n", &message));
    assert_string_equal(pshm_pmi_get_field(&message, "key"), "a=b");
    assert_string_equal(pshm_pmi_get_field(&message, "value"), " c; d=e ");
    assert_true(parse_request("cmd=x;a=;;b=c;;;empty=;wait=true;", &message));
    assert_string_equal(pshm_pmi_get_field(&message, "a"), ";b=c;");
    assert_string_equal(pshm_pmi_get_field(&message, "empty"), "");
    assert_null(pshm_pmi_get_field(&message, "b"));
    assert_true(pshm_pmi_is_field_true(&message, "wait"));
    assert_false(pshm_pmi_is_field_true(&message, "a"));

    char reply[] = "cmd=get_result rc=0 msg=plain text value=v found=TRUE\n";
    assert_true(pshm_pmi_parse_reply(reply, strlen(reply), &message));
    assert_string_equal(pshm_pmi_get_field(&message, "value"), "v");
}

static void rejects_malformed_fields(void **)
{
    static const char *const samples[] = {"cmd=a word\n", "key=a;", "cmd=a;word;", "cmd=a;b=c;;",
                                          "cmd=a;word;b=c;"};
    struct pshm_pmi_message message;
    char with_nul[] = "cmd=a b=c\0d\n";

    for (size_t i = 0; i < countof(samples); i++)
        assert_false(parse_request(samples[i], &message));
    assert_false(pshm_pmi_parse_request(with_nul, sizeof(with_nul) - 1, &message));
}

static void ignores_excess_fields(void **)
{
    const char *text = "cmd=a;";
    struct pshm_pmi_message message;

    for (size_t i = 0; i <= PSHM_PMI_MAX_FIELD_COUNT; i++)
        text = format_text("%sf%zu=v;", text, i);
    assert_true(parse_request(text, &message));
    assert_non_null(
        pshm_pmi_get_field(&message, format_text("f%zu", PSHM_PMI_MAX_FIELD_COUNT - 1)));
    assert_null(pshm_pmi_get_field(&message, format_text("f%zu", PSHM_PMI_MAX_FIELD_COUNT)));
}

static bool has_init_command(const char *text)
{
    text = frame_reply(text);
    return pshm_pmi_has_command(text, strlen(text), "init");
}

static void matches_only_the_whole_command(void **)
{
    static const char *const others[] = {"cmd=in\n",    "cmd=initx\n", "cmd=init;x\n",
                                         "cmd=init x;", "key=init;",   "cmd=init;;x;"};

    assert_true(has_init_command("cmd=init\n") && has_init_command("cmd=init a=b\n"));
    assert_true(has_init_command("cmd=init;") && has_init_command("cmd=init;a=b;"));
    for (size_t i = 0; i < countof(others); i++)
        assert_false(has_init_command(others[i]));
    assert_false(pshm_pmi_has_command("cmd=init\0\n", 10, "init"));
}

static void refuses_values_that_pmi1_cannot_carry(void **)
{
    assert_int_equal(
        pshm_pmi_format_message(&(struct pshm_pmi_message){1, "a", {{"value", "b\n"}}}, buffer), 0);
    assert_int_equal(
        pshm_pmi_format_message(
            &(struct pshm_pmi_message){1, "a", {{"key", "b c"}, {"value", "d"}}}, buffer),
        0);
}

static void fill_text(unsigned *seed, const char *alphabet, char *text, uint32_t capacity)
{
    uint32_t length = get_random(seed, capacity);

    for (uint32_t i = 0; i < length; i++)
        text[i] = alphabet[get_random(seed, (uint32_t)strlen(alphabet))];
    text[length] = '\0';
}

static void round_trips_random_messages(void **)
{
    unsigned seed = 1;

    for (unsigned i = 0; i < 20000; i++) {
        unsigned version = 1 + i % 2;
        char key[8];
        char value[24];
        const struct pshm_pmi_message sent = {
            version, "put", {{"key", key}, {"omitted", nullptr}, {"value", value}}};
        struct pshm_pmi_message parsed;

        fill_text(&seed, version == 1 ? "a;=\xff" : "a;= \n\xff", key, sizeof(key));
        fill_text(&seed, version == 1 ? "a;= \t\xff" : "a;= \n\xff", value, sizeof(value));

        size_t size = pshm_pmi_format_message(&sent, buffer);
        assert_int_not_equal(size, 0);
        assert_int_equal(pshm_pmi_find_message(buffer, size), size);
        assert_true(pshm_pmi_parse_request(buffer, size, &parsed));
        assert_int_equal(parsed.version, version);
        assert_string_equal(parsed.command, "put");
        assert_string_equal(pshm_pmi_get_field(&parsed, "key"), key);
        assert_string_equal(pshm_pmi_get_field(&parsed, "value"), value);
        assert_null(parsed.fields[2].name);
    }
}

int run_message_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_end_of_a_message),
        cmocka_unit_test(rejects_invalid_framing),
        cmocka_unit_test(limits_the_message_size),
        cmocka_unit_test(parses_special_characters),
        cmocka_unit_test(rejects_malformed_fields),
        cmocka_unit_test(ignores_excess_fields),
        cmocka_unit_test(matches_only_the_whole_command),
        cmocka_unit_test(refuses_values_that_pmi1_cannot_carry),
        cmocka_unit_test(round_trips_random_messages),
    };

    return cmocka_run_group_tests_name("message", tests, nullptr, nullptr);
}
