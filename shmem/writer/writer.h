/* Writing a segment. One thread calls a writer at a time.
 *
 * Changes to one slot form a transaction, of which readers see all or nothing. A call that fails
 * returns a negative errno, describes the cause in the writer's error, and changes neither the
 * transaction nor what readers see. */
#pragma once

#include "shmem/reader/lookup.h"
#include "shmem/writer/options.h"

constexpr uint32_t PSHM_NO_SLOT = UINT32_MAX;

struct pshm_writer;

struct pshm_identity {
    const char *nspace;
    const char *pmix_version;
    const char *bfrops_module;
    bool bfrops_described;
    uint32_t rank_count;
    uint32_t node_count;
};

/* Creates an empty segment whose ranks are on no node. `error` must outlive the writer. */
int pshm_writer_create(const struct pshm_identity *identity,
                       const struct pshm_writer_options *options, struct pshm_error *error,
                       struct pshm_writer **writer);
/* Accepts NULL. Readers keep their mappings. */
void pshm_writer_destroy(struct pshm_writer *writer);

/* For reading what has been committed. */
struct pshm_mapping *pshm_writer_get_mapping(struct pshm_writer *writer);
struct pshm_counters *pshm_writer_get_counters(struct pshm_writer *writer);
/* A read-only descriptor of the segment, which the writer owns. */
int pshm_writer_get_fd(const struct pshm_writer *writer);
/* The segment stays mapped and writable, but cannot grow any more. */
void pshm_writer_close_descriptors(struct pshm_writer *writer);

/* Announces about `size` more bytes, so that the segment grows once and their pages are ready. It
 * costs nothing unless they are written. End with 0. */
void pshm_writer_expect(struct pshm_writer *writer, uint64_t size);
/* Takes the CPU affinity of a reader's process into account for the placement of later pages. */
void pshm_writer_add_reader(struct pshm_writer *writer, pid_t pid);

void pshm_writer_set_uid(struct pshm_writer *writer, uint32_t uid);
/* Only before pshm_write_job_map(). */
void pshm_writer_set_location(struct pshm_writer *writer, uint32_t rank, uint32_t node,
                              uint16_t local_rank);
/* Returns the rank's previous mode. */
unsigned pshm_writer_set_access_mode(struct pshm_writer *writer, uint32_t rank,
                                     enum pshm_access_mode mode);

/* Finds a name, or adds it with `value`. Names are not part of a transaction. */
int pshm_writer_intern(struct pshm_writer *writer, enum pshm_dictionary_id id,
                       const struct pshm_hashed_string *name, uint32_t value, struct pshm_key *key);
/* Adds a rank to the owners of a key that it has under another name. */
int pshm_writer_add_owner(struct pshm_writer *writer, const char *key, uint32_t rank);

/* No other transaction may be open. */
void pshm_writer_begin(struct pshm_writer *writer, uint32_t slot);
/* The slot of the open transaction, or PSHM_NO_SLOT. */
uint32_t pshm_writer_get_open_slot(const struct pshm_writer *writer);
/* Sets a key's value in the scopes of `scope_mask`, or deletes it there if `value` is NULL. Storing
 * an equal value again takes no space. */
int pshm_writer_put(struct pshm_writer *writer, uint64_t key, unsigned scope_mask,
                    const struct pshm_value *value);
int pshm_writer_put_by_name(struct pshm_writer *writer, const char *key, unsigned scope_mask,
                            const struct pshm_value *value);
/* Neither can fail, and both do nothing without an open transaction. */
void pshm_writer_commit(struct pshm_writer *writer);
void pshm_writer_abort(struct pshm_writer *writer);

/* Hides scopes of a slot from readers permanently. It needs no space, so it is possible when a
 * newer value cannot be stored. */
void pshm_writer_invalidate(struct pshm_writer *writer, uint32_t slot, unsigned scope_mask);
