/* PMI-2, with the ABI of Slurm's libpmi2.so.0. For C89 and later, and C++.
 *
 * Every function is thread-safe, and returns PMI2_SUCCESS or an error. The length of a buffer
 * includes the terminator. A result that does not fit gives PMI2_ERR_INVALID_LENGTH, except in
 * PMI2_KVS_Get(). */
#ifndef PMI2_H_INCLUDED
#define PMI2_H_INCLUDED

#ifdef __cplusplus
extern "C" {
#endif

#define PMI2_MAX_KEYLEN 64
#define PMI2_MAX_VALLEN 1024
#define PMI2_MAX_ATTRVALUE 1024
#define PMI2_ID_NULL (-1)

#define PMI2_SUCCESS 0
#define PMI2_FAIL (-1)
#define PMI2_ERR_INIT 1
#define PMI2_ERR_NOMEM 2
#define PMI2_ERR_INVALID_ARG 3
#define PMI2_ERR_INVALID_KEY 4
#define PMI2_ERR_INVALID_KEY_LENGTH 5
#define PMI2_ERR_INVALID_VAL 6
#define PMI2_ERR_INVALID_VAL_LENGTH 7
#define PMI2_ERR_INVALID_LENGTH 8
#define PMI2_ERR_INVALID_NUM_ARGS 9
#define PMI2_ERR_INVALID_ARGS 10
#define PMI2_ERR_INVALID_NUM_PARSED 11
#define PMI2_ERR_INVALID_KEYVALP 12
#define PMI2_ERR_INVALID_SIZE 13
#define PMI2_ERR_OTHER 14

typedef struct PMI2_Connect_comm {
    int (*read)(void *buffer, int capacity, void *context);
    int (*write)(const void *buffer, int size, void *context);
    void *ctx;
    int isMaster;
} PMI2_Connect_comm_t;

/* The library reads only `key` and `value`. */
typedef struct MPID_Info {
    int handle;
    int pobj_mutex;
    int ref_count;
    struct MPID_Info *next;
    char *key;
    char *value;
} MPID_Info;
#define PMI2U_Info MPID_Info

/* Without a server, the process is a job of size 1. A repeated call has no effect. Any argument may
 * be NULL. */
int PMI2_Init(int *spawned, int *size, int *rank, int *appnum);
/* Returns 1 between PMI2_Init() and PMI2_Finalize(), and otherwise 0. */
int PMI2_Initialized(void);
int PMI2_Finalize(void);
/* Ends the job, or only this process if `is_world` is 0. Does not return. */
int PMI2_Abort(int is_world, const char *message);

int PMI2_Job_GetId(char *job_id, int length);
int PMI2_Job_GetRank(int *rank);
/* The size of the job. */
int PMI2_Info_GetSize(int *size);

/* `errors` has an element for each new process. `job_id` is empty if the server gives none. */
int PMI2_Job_Spawn(int count, const char *commands[], int argcs[], const char **argvs[],
                   const int process_counts[], const int info_counts[],
                   const struct MPID_Info *infos[], int preput_count,
                   const struct MPID_Info *preputs[], char *job_id, int job_id_length,
                   int errors[]);
int PMI2_Job_Connect(const char *job_id, PMI2_Connect_comm_t *connection);
int PMI2_Job_Disconnect(const char *job_id);

int PMI2_KVS_Put(const char *key, const char *value);
/* Waits for every rank. All that they have put is then visible. */
int PMI2_KVS_Fence(void);
/* `job_id` may be NULL, and `source_rank` PMI2_ID_NULL. An absent key gives PMI2_ERR_OTHER.
 * *value_length is the length of the whole value, negated if `value` has only its start. */
int PMI2_KVS_Get(const char *job_id, int source_rank, const char *key, char *value, int length,
                 int *value_length);

/* A collective call. Gives the caller's index in a ring of all ranks, the size of the ring, and the
 * `value` of each neighbour. */
#define HAVE_PMIX_RING 1
int PMIX_Ring(const char *value, int *index, int *size, char *left, char *right, int length);

/* An absent attribute is no error: it sets *found to 0. If `found` is NULL, it gives
 * PMI2_ERR_OTHER. An array is a comma-separated list, of which at most `capacity` elements are
 * read. */
int PMI2_Info_PutNodeAttr(const char *name, const char *value);
int PMI2_Info_GetNodeAttr(const char *name, char *value, int length, int *found, int should_wait);
int PMI2_Info_GetNodeAttrIntArray(const char *name, int *array, int capacity, int *count,
                                  int *found);
int PMI2_Info_GetJobAttr(const char *name, char *value, int length, int *found);
int PMI2_Info_GetJobAttrIntArray(const char *name, int *array, int capacity, int *count,
                                 int *found);

/* `info` is ignored. */
int PMI2_Nameserv_publish(const char *service, const struct MPID_Info *info, const char *port);
int PMI2_Nameserv_lookup(const char *service, const struct MPID_Info *info, char *port, int length);
int PMI2_Nameserv_unpublish(const char *service, const struct MPID_Info *info);

#ifdef __cplusplus
}
#endif

#endif
