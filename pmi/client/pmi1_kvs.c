/* The job has one key-value space, on the server. As in Slurm's library, those that a process
 * creates are private to it. */
#include "pmi/client/pmi1_kvs.h"

#include <stdio.h>
#include <sys/queue.h>

#include "pmi/client/api.h"
#include "pmi/client/pair_keys.h"
#include "pmi/client/requests.h"
#include "shmem/util/cleanup.h"
#include "shmem/util/string_map.h"

/* The position of an iteration: an index in the segment, and otherwise the last key. */
struct cursor {
    uint64_t index;
    char key[PSHM_PMI_MAX_KEY_LENGTH + 1];
    bool is_at_end;
};

struct private_space {
    LIST_ENTRY(private_space) link;
    char name[PSHM_PMI_MAX_NAME_LENGTH + 1];
    struct pshm_string_map pairs;
    struct cursor cursor;
};

static pthread_mutex_t spaces_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, private_space) spaces;
static unsigned created_count;
static struct cursor job_cursor;

static void unlock_mutex(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define LOCK_SPACES()                                                  \
    PSHM_CLEANUP(unlock_mutex) pthread_mutex_t *locked = &spaces_lock; \
    pthread_mutex_lock(locked)

static bool is_job_space(const char *name)
{
    const struct pshm_session *session = pshm_get_session();

    return session && name && strcmp(name, session->job_id) == 0;
}

static struct private_space *find_space(const char *name)
{
    struct private_space *space;

    LIST_FOREACH (space, &spaces, link)
        if (name && strcmp(space->name, name) == 0)
            break;
    return space;
}

static int get_unknown_space_status(void)
{
    return pshm_get_session() ? PMI_ERR_INVALID_KVS : PMI_ERR_INIT;
}

static void destroy_space(struct private_space *space)
{
    LIST_REMOVE(space, link);
    pshm_string_map_clear(&space->pairs);
    free(space);
}

void pshm_destroy_private_spaces(void)
{
    LOCK_SPACES();
    while (!LIST_EMPTY(&spaces))
        destroy_space(LIST_FIRST(&spaces)); // NOLINT(clang-analyzer-unix.Malloc): it unlinks
}

static int report_length(int *output, size_t length)
{
    if (!output)
        return PMI_ERR_INVALID_ARG;
    *output = (int)length;
    return PMI_SUCCESS;
}

int PMI_KVS_Get_name_length_max(int *length)
{
    return report_length(length, PSHM_PMI_MAX_NAME_LENGTH + 1);
}

int PMI_KVS_Get_key_length_max(int *length)
{
    const struct pshm_session *session = pshm_get_session();

    return report_length(
        length, MIN(session ? session->max_key_length + 1 : SIZE_MAX, PSHM_PMI_MAX_KEY_LENGTH));
}

int PMI_KVS_Get_value_length_max(int *length)
{
    const struct pshm_session *session = pshm_get_session();

    return report_length(
        length, MIN(session ? session->max_value_length + 1 : SIZE_MAX, PSHM_PMI_MAX_VALUE_LENGTH));
}

int PMI_KVS_Get_my_name(char *kvs_name, int length)
{
    const struct pshm_session *session = pshm_get_session();

    return session ? pshm_copy_result(kvs_name, length, session->job_id) : PMI_ERR_INIT;
}

int PMI_KVS_Create(char *kvs_name, int length)
{
    const struct pshm_session *session = pshm_get_session();

    if (!session)
        return PMI_ERR_INIT;

    struct private_space *space = calloc(1, sizeof(*space));
    if (!space)
        return PMI_ERR_NOMEM;

    LOCK_SPACES();
    (void)snprintf(space->name, sizeof(space->name), "%.200s.%d.%u", session->job_id, session->rank,
                   created_count++);
    LIST_INSERT_HEAD(&spaces, space, link);

    int status = pshm_copy_result(kvs_name, length, space->name);
    if (status != PMI_SUCCESS)
        destroy_space(space);
    return status;
}

/* The job's own space stays for the other ranks. */
int PMI_KVS_Destroy(const char *kvs_name)
{
    LOCK_SPACES();
    struct private_space *space = find_space(kvs_name);

    if (space)
        destroy_space(space);
    return space || is_job_space(kvs_name) ? PMI_SUCCESS : PMI_ERR_INVALID_ARG;
}

int PMI_KVS_Put(const char *kvs_name, const char *key, const char *value)
{
    if (is_job_space(kvs_name))
        return pshm_request_put(key, value);

    LOCK_SPACES();
    struct private_space *space = find_space(kvs_name);
    if (!space)
        return get_unknown_space_status();
    return pshm_check_key(key)
               ?: pshm_check_value(value)
               ?: (pshm_string_map_set(&space->pairs, key, value) ? PMI_SUCCESS : PMI_ERR_NOMEM);
}

/* Each put has already reached the server. */
int PMI_KVS_Commit(const char *kvs_name)
{
    if (!kvs_name)
        return PMI_ERR_INVALID_ARG;
    return pshm_get_session() ? PMI_SUCCESS : PMI_ERR_INIT;
}

static int get_private_value(const char *kvs_name, const char *key, struct pshm_buffer *value)
{
    LOCK_SPACES();
    const struct private_space *space = find_space(kvs_name);

    if (!space)
        return get_unknown_space_status();

    const char *text = key ? pshm_string_map_get(&space->pairs, key) : nullptr;
    return text ? pshm_buffer_set(value, text) : PSHM_NOT_FOUND;
}

int PMI_KVS_Get(const char *kvs_name, const char *key, char *value, int length)
{
    struct pshm_buffer buffer = {.text = value, .capacity = length};

    if (!value)
        return PMI_ERR_INVALID_VAL;
    if (length < 1)
        return PMI_ERR_INVALID_LENGTH;

    int status = is_job_space(kvs_name) ? pshm_request_get(nullptr, key, &buffer)
                                        : get_private_value(kvs_name, key, &buffer);
    return status == PSHM_NOT_FOUND ? PMI_ERR_INVALID_KEY : status;
}

/* Lists only what ranks have put. No server lists its pairs over the wire. */
static bool advance_job_cursor(const struct pshm_session *session, struct cursor *cursor)
{
    if (session->server.kind == PSHM_SERVER_NONE) {
        pshm_session_get_next_local_key(cursor->key);
        return true;
    }
    do {
        if (!session->server.mapping ||
            pshm_get_next_pair_key(session->server.mapping, &cursor->index, cursor->key,
                                   sizeof(cursor->key)) < 0)
            return false;
    } while (strcmp(cursor->key, PSHM_PMI_PROCESS_MAPPING) == 0);
    return true;
}

static int read_next_key(const char *kvs_name, bool is_first, struct cursor *result)
{
    const struct pshm_session *session = pshm_get_session();
    LOCK_SPACES();
    struct private_space *space = find_space(kvs_name);
    struct cursor *cursor = space ? &space->cursor : &job_cursor;

    if (!session || (!space && !is_job_space(kvs_name)))
        return get_unknown_space_status();
    if (is_first)
        *cursor = (struct cursor){};
    if (!cursor->is_at_end && space)
        (void)stpcpy(cursor->key, pshm_string_map_get_next_key(&space->pairs, cursor->key) ?: "");
    else if (!cursor->is_at_end && !advance_job_cursor(session, cursor))
        return PMI_FAIL;
    cursor->is_at_end = cursor->key[0] == '\0';
    *result = *cursor;
    return PMI_SUCCESS;
}

static int read_next_pair(const char *kvs_name, bool is_first, char *key, int key_length,
                          char *value, int value_length)
{
    struct cursor cursor;

    if (!key)
        return PMI_ERR_INVALID_KEY;
    if (!value)
        return PMI_ERR_INVALID_VAL;
    return pshm_copy_result(key, key_length, "")
               ?: pshm_copy_result(value, value_length, "")
               ?: read_next_key(kvs_name, is_first, &cursor)
               ?: pshm_copy_result(key, key_length, cursor.key)
               ?: (cursor.is_at_end ? PMI_SUCCESS : PMI_KVS_Get(kvs_name, key, value, value_length));
}

int PMI_KVS_Iter_first(const char *kvs_name, char *key, int key_length, char *value,
                       int value_length)
{
    return read_next_pair(kvs_name, true, key, key_length, value, value_length);
}

int PMI_KVS_Iter_next(const char *kvs_name, char *key, int key_length, char *value,
                      int value_length)
{
    return read_next_pair(kvs_name, false, key, key_length, value, value_length);
}
