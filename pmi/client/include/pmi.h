/* PMI-1, with the ABI of Slurm's libpmi.so.0. For C89 and later, and C++.
 *
 * Every function is thread-safe, and returns PMI_SUCCESS or an error. The length of a buffer
 * includes the terminator. A result that does not fit gives PMI_ERR_INVALID_LENGTH. */
#ifndef PMI_H
#define PMI_H

#ifdef __cplusplus
extern "C" {
#endif

#define PMI_SUCCESS 0
#define PMI_FAIL (-1)
#define PMI_ERR_INIT 1
#define PMI_ERR_NOMEM 2
#define PMI_ERR_INVALID_ARG 3
#define PMI_ERR_INVALID_KEY 4
#define PMI_ERR_INVALID_KEY_LENGTH 5
#define PMI_ERR_INVALID_VAL 6
#define PMI_ERR_INVALID_VAL_LENGTH 7
#define PMI_ERR_INVALID_LENGTH 8
#define PMI_ERR_INVALID_NUM_ARGS 9
#define PMI_ERR_INVALID_ARGS 10
#define PMI_ERR_INVALID_NUM_PARSED 11
#define PMI_ERR_INVALID_KEYVALP 12
#define PMI_ERR_INVALID_SIZE 13
#define PMI_ERR_INVALID_KVS 14

typedef int PMI_BOOL;
#define PMI_FALSE 0
#define PMI_TRUE 1

typedef struct PMI_keyval_t {
    char *key;
    char *val;
} PMI_keyval_t;

/* Without a server, the process is a job of size 1. A repeated call has no effect. */
int PMI_Init(int *spawned);
int PMI_Initialized(PMI_BOOL *initialized);
int PMI_Finalize(void);
/* Ends the job, and does not return. */
int PMI_Abort(int exit_code, const char *message);

int PMI_Get_size(int *size);
int PMI_Get_rank(int *rank);
int PMI_Get_universe_size(int *size);
int PMI_Get_appnum(int *appnum);
/* Both give the name of the job's key-value space. */
int PMI_Get_id(char *id, int length);
int PMI_Get_kvs_domain_id(char *id, int length);
int PMI_Get_id_length_max(int *length);
/* The ranks on the caller's node, in ascending order. */
int PMI_Get_clique_size(int *size);
int PMI_Get_clique_ranks(int *ranks, int length);

/* Waits for every rank. All that they have put is then visible. */
int PMI_Barrier(void);

int PMI_KVS_Get_my_name(char *kvs_name, int length);
/* Buffer lengths. Those of keys and values depend on the server, so call them after PMI_Init(). */
int PMI_KVS_Get_name_length_max(int *length);
int PMI_KVS_Get_key_length_max(int *length);
int PMI_KVS_Get_value_length_max(int *length);
/* A created key-value space is private to the process. */
int PMI_KVS_Create(char *kvs_name, int length);
int PMI_KVS_Destroy(const char *kvs_name);
int PMI_KVS_Put(const char *kvs_name, const char *key, const char *value);
int PMI_KVS_Commit(const char *kvs_name);
/* An absent key gives PMI_ERR_INVALID_KEY. */
int PMI_KVS_Get(const char *kvs_name, const char *key, char *value, int length);
/* `key` is empty after the last pair. The job's pairs can be listed only from the segment, or in a
 * job without a server; otherwise the result is PMI_FAIL. */
int PMI_KVS_Iter_first(const char *kvs_name, char *key, int key_length, char *value,
                       int value_length);
int PMI_KVS_Iter_next(const char *kvs_name, char *key, int key_length, char *value,
                      int value_length);

int PMI_Publish_name(const char *service, const char *port);
int PMI_Unpublish_name(const char *service);
/* `port` must have 256 bytes. */
int PMI_Lookup_name(const char *service, char *port);

/* Each of `argvs` ends with NULL. `errors` has an element for each new process. */
int PMI_Spawn_multiple(int count, const char *commands[], const char **argvs[],
                       const int process_counts[], const int info_counts[],
                       const PMI_keyval_t *infos[], int preput_count, const PMI_keyval_t preputs[],
                       int errors[]);

/* Reads the leading arguments of the form PMI_NAME=VALUE. */
int PMI_Parse_option(int argument_count, char *arguments[], int *parsed_count, PMI_keyval_t **pairs,
                     int *pair_count);
/* Reads [PROGRAM] [-OPTION [VALUE]]... A missing key or value is NULL. */
int PMI_Args_to_keyval(int *argc, char *((*argv)[]), PMI_keyval_t **pairs, int *pair_count);
/* Frees the result of either. */
int PMI_Free_keyvals(PMI_keyval_t pairs[], int pair_count);
/* A description of the launcher's options. There are none, so it is empty. */
int PMI_Get_options(char *text, int *length);

#ifdef __cplusplus
}
#endif

#endif
