/* Rebinding has two phases, because glibc has two locks. dl_iterate_phdr() holds the one that keeps
 * objects mapped; dlopen() and dlsym() take the other, which must be acquired first.
 *
 * 1. A dl_iterate_phdr() callback finds the few objects that refer to the function.
 * 2. Each of them is pinned with dlopen(RTLD_NOLOAD), which also waits until another thread has
 *    finished relocating it. dlsym() tells how its lazy slots would resolve. A second callback then
 *    writes the slots, so that concurrent callers never interleave their mprotect() calls. */
#include "gds/client/rebind.h"

#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))

#include "shmem/util/array.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#ifdef __x86_64__
constexpr uint32_t JUMP_SLOT = R_X86_64_JUMP_SLOT;
constexpr uint32_t GLOB_DAT = R_X86_64_GLOB_DAT;
#else
constexpr uint32_t JUMP_SLOT = R_AARCH64_JUMP_SLOT;
constexpr uint32_t GLOB_DAT = R_AARCH64_GLOB_DAT;
#endif

struct range {
    uintptr_t start, end;
};

/* A loaded object. Its pointers are valid only during the dl_iterate_phdr() call. */
struct object {
    uintptr_t base;
    struct range mapping, relro;
    const Elf64_Dyn *dynamic;
    const char *strings;
    const Elf64_Sym *symbols;
    const Elf64_Versym *versions;
    /* DT_RELA without its leading relative relocations, then DT_JMPREL. */
    struct range relocation_tables[2];
};

/* What the first phase records of each object, in load order. Index 0 is the executable, or the
 * first object of a dlmopen() namespace; its lookup scope is the global scope. */
struct record {
    /* Valid only during the first phase. */
    const char *borrowed_path, *file_name, *strings;
    const Elf64_Dyn *dynamic;

    /* An owned copy of the path, if the second phase needs it. */
    char *path;
    bool has_reference, has_lazy_reference;
    /* The index of the object whose loading brought this one in. Set with `has_reference`. */
    size_t root_index;
};

struct rebinding {
    const char *name;
    uintptr_t original, replacement;

    struct record *records;
    size_t record_count, record_capacity;
    /* The index of the object that contains `original`, or SIZE_MAX. */
    size_t definer_index;
    /* Whether that object is a dependency of object 0, and so is never unloaded. */
    bool is_definer_permanent;
    /* The PLT entry that is the function's address in a non-PIE executable, or 0. */
    uintptr_t canonical_address;
};

/* The second phase, for one object. */
struct update {
    const struct rebinding *rebinding;
    const char *path;
    bool includes_lazy_slots;
    size_t changed_count;
};

struct cursor {
    size_t table_index;
    uintptr_t offset;
};

struct reference {
    _Atomic uintptr_t *slot;
    uintptr_t value;
    const Elf64_Sym *symbol;
};

static void *to_pointer(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

static bool contains_address(struct range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

static void parse_program_headers(const struct dl_phdr_info *info, struct object *object)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &info->dlpi_phdr[i];
        uintptr_t start = object->base + header->p_vaddr;

        if (header->p_type == PT_LOAD) {
            if (!object->mapping.end)
                object->mapping.start = start;
            object->mapping.end = start + header->p_memsz;
        } else if (header->p_type == PT_GNU_RELRO) {
            object->relro = (struct range){start, start + header->p_memsz};
        } else if (header->p_type == PT_DYNAMIC) {
            object->dynamic = to_pointer(start);
        }
    }
}

/* The dynamic linker adds the load address to the entries of a writable dynamic section only. */
static uintptr_t relocate_address(const struct object *object, uintptr_t address)
{
    return !address || contains_address(object->mapping, address) ? address
                                                                  : object->base + address;
}

static struct object parse_object(const struct dl_phdr_info *info)
{
    struct object object = {.base = info->dlpi_addr};
    uintptr_t values[DT_JMPREL + 1] = {};
    size_t relative_count = 0;

    parse_program_headers(info, &object);
    for (const Elf64_Dyn *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag > DT_NULL && entry->d_tag <= DT_JMPREL)
            values[entry->d_tag] = entry->d_un.d_val;
        else if (entry->d_tag == DT_RELACOUNT)
            relative_count = entry->d_un.d_val;
        else if (entry->d_tag == DT_VERSYM)
            object.versions = to_pointer(relocate_address(&object, entry->d_un.d_ptr));
    }
    object.strings = to_pointer(relocate_address(&object, values[DT_STRTAB]));
    object.symbols = to_pointer(relocate_address(&object, values[DT_SYMTAB]));
    if (!object.strings || !object.symbols)
        return object;

    uintptr_t table = relocate_address(&object, values[DT_RELA]);
    if (table)
        object.relocation_tables[0] =
            (struct range){table + relative_count * sizeof(Elf64_Rela), table + values[DT_RELASZ]};
    table = relocate_address(&object, values[DT_JMPREL]);
    if (table)
        object.relocation_tables[1] = (struct range){table, table + values[DT_PLTRELSZ]};
    return object;
}

/* Whether the slot of `relocation` holds `original`, or is an unbound lazy slot of the function.
 * It tests the slot first, so that bound slots cost no access to the symbol and string tables. */
static inline bool match_relocation(const struct rebinding *rebinding, const struct object *object,
                                    const Elf64_Rela *relocation, struct reference *reference)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if (type != JUMP_SLOT && type != GLOB_DAT)
        return false;

    _Atomic uintptr_t *slot = to_pointer(object->base + relocation->r_offset);
    uintptr_t value = atomic_load_explicit(slot, memory_order_relaxed);
    size_t index = ELF64_R_SYM(relocation->r_info);
    const Elf64_Sym *symbol = &object->symbols[index];

    /* An unbound slot points into its own object's PLT. dlsym() ignores the version that a
     * reference requires, so it cannot predict the binding of one that has a version. */
    if (value != rebinding->original &&
        (type != JUMP_SLOT || !contains_address(object->mapping, value) ||
         symbol->st_shndx != SHN_UNDEF ||
         (object->versions && object->versions[index] > VER_NDX_GLOBAL)))
        return false;

    const char *name = object->strings + symbol->st_name;
    if (name[0] != rebinding->name[0] || strcmp(name, rebinding->name) != 0)
        return false;
    *reference = (struct reference){slot, value, symbol};
    return true;
}

/* Advances `cursor`, which starts zeroed. Returns false after the last reference. */
static bool find_next_reference(const struct rebinding *rebinding, const struct object *object,
                                struct cursor *cursor, struct reference *reference)
{
    for (; cursor->table_index < 2; cursor->table_index++, cursor->offset = 0) {
        struct range table = object->relocation_tables[cursor->table_index];

        for (uintptr_t address = table.start + cursor->offset; address < table.end;
             address += sizeof(Elf64_Rela)) {
            if (match_relocation(rebinding, object, to_pointer(address), reference)) {
                cursor->offset = address + sizeof(Elf64_Rela) - table.start;
                return true;
            }
        }
    }
    return false;
}

static bool has_dependency(const struct record *record, const char *file_name)
{
    for (const Elf64_Dyn *entry = record->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strcmp(basename(record->strings + entry->d_un.d_val), file_name) == 0)
            return true;
    return false;
}

/* Whether a DT_NEEDED entry with the file name of object `index` refers to that object. */
static bool is_first_with_file_name(const struct record *records, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(records[i].file_name, records[index].file_name) == 0)
            return false;
    return true;
}

/* Returns the index of the executable or the dlopen() argument that caused object `index` to be
 * loaded. The dependencies of that root, not the object's own, are the object's local scope. */
static size_t find_root_index(const struct record *records, size_t index)
{
    for (size_t i = index; i-- > 0;)
        if (has_dependency(&records[i], records[index].file_name) &&
            is_first_with_file_name(records, index))
            index = i;
    return index;
}

/* Returns false if memory is exhausted. */
static bool copy_path(struct record *record)
{
    if (!record->path)
        record->path = strdup(record->borrowed_path);
    return record->path;
}

/* The first phase. Returns nonzero, which ends the iteration, if memory is exhausted. */
static int record_object(struct dl_phdr_info *info, size_t, void *argument)
{
    struct rebinding *rebinding = argument;
    size_t index = rebinding->record_count;

    if (PSHM_RESERVE(rebinding->records, rebinding->record_capacity, index + 1) != 0)
        return 1;

    struct object object = parse_object(info);
    struct record *records = rebinding->records, *record = &records[rebinding->record_count++];
    *record = (struct record){.borrowed_path = info->dlpi_name,
                              .file_name = basename(info->dlpi_name),
                              .strings = object.strings,
                              .dynamic = object.dynamic};

    if (contains_address(object.mapping, rebinding->original)) {
        rebinding->definer_index = index;
        rebinding->is_definer_permanent = find_root_index(records, index) == 0;
        return index == 0 && !copy_path(record);
    }

    struct reference reference;
    if (!contains_address(object.mapping, rebinding->replacement)) {
        for (struct cursor cursor = {};
             find_next_reference(rebinding, &object, &cursor, &reference);) {
            record->has_reference = true;
            record->has_lazy_reference |= reference.value != rebinding->original;
            if (index == 0 && reference.symbol->st_shndx == SHN_UNDEF && reference.symbol->st_value)
                rebinding->canonical_address = object.base + reference.symbol->st_value;
        }
    }
    if (record->has_reference) {
        record->root_index = find_root_index(records, index);
        if (!copy_path(&records[record->root_index]))
            return 1;
    }

    bool needs_path = index == 0 || record->has_reference ||
                      (rebinding->canonical_address && index < rebinding->definer_index);
    return needs_path && !copy_path(record);
}

/* Returns a handle for dlclose(), or NULL if the object has been unloaded. */
static void *pin_object(const struct record *record)
{
    return dlopen(record->path[0] ? record->path : nullptr, RTLD_LAZY | RTLD_NOLOAD);
}

/* Returns the first definition in the object and its dependencies, 0 if there is none, or
 * UINTPTR_MAX if the object has been unloaded. */
static uintptr_t look_up_in_scope(const struct rebinding *rebinding, size_t index)
{
    void *handle = pin_object(&rebinding->records[index]);
    if (!handle)
        return UINTPTR_MAX;

    uintptr_t address = (uintptr_t)dlsym(handle, rebinding->name);
    dlclose(handle);
    return address;
}

/* As look_up_in_scope(), for a JUMP_SLOT relocation in the global scope. Such a lookup skips the
 * canonical PLT entry, and dlsym() does not; the definition is then the first in load order. */
static uintptr_t look_up_in_global_scope(const struct rebinding *rebinding)
{
    uintptr_t address = look_up_in_scope(rebinding, 0);

    if (!address || address != rebinding->canonical_address || !rebinding->is_definer_permanent)
        return address;
    for (size_t i = 1; i < rebinding->definer_index; i++) {
        address = look_up_in_scope(rebinding, i);
        if (address && address != rebinding->original)
            return address;
    }
    return rebinding->original;
}

/* Whether the dynamic linker would bind a lazy slot of `record` to `original`. RTLD_DEEPBIND, which
 * reverses the order of the global and the local scope, cannot be detected, so neither scope may
 * give another definition. */
static bool resolves_to_original(const struct rebinding *rebinding, const struct record *record,
                                 uintptr_t global_address)
{
    if (global_address && global_address != rebinding->original)
        return false;

    uintptr_t local_address =
        record->root_index == 0 ? 0 : look_up_in_scope(rebinding, record->root_index);
    if (local_address)
        return local_address == rebinding->original;
    /* Binding to an object that is not a dependency makes the dynamic linker keep that object
     * loaded. Writing the slot does not, so the undo could leave a dangling pointer. */
    return global_address && rebinding->is_definer_permanent;
}

/* Returns false if the slot is read-only and cannot be made writable. */
static bool write_slot(const struct object *object, struct reference reference,
                       struct update *update)
{
    uintptr_t page_size = getauxval(AT_PAGESZ), page_mask = ~(page_size - 1);
    uintptr_t page = (uintptr_t)reference.slot & page_mask;
    /* The dynamic linker rounds both ends of PT_GNU_RELRO down, and sets PROT_READ. */
    bool is_read_only = contains_address(
        (struct range){object->relro.start & page_mask, object->relro.end & page_mask}, page);

    if (is_read_only && mprotect(to_pointer(page), page_size, PROT_READ | PROT_WRITE) != 0)
        return false;

    /* Another thread's first call may have bound a lazy slot since it was read. */
    uintptr_t original = update->rebinding->original, replacement = update->rebinding->replacement;
    if (atomic_compare_exchange_strong(reference.slot, &reference.value, replacement) ||
        atomic_compare_exchange_strong(reference.slot, &original, replacement))
        update->changed_count++;

    if (is_read_only)
        mprotect(to_pointer(page), page_size, PROT_READ);
    return true;
}

/* The second phase. Returns nonzero, which ends the iteration, at the pinned object. Under partial
 * RELRO the read-only slots come first, so a failed mprotect() leaves the whole object unchanged.
 */
static int update_object(struct dl_phdr_info *info, size_t, void *argument)
{
    struct update *update = argument;

    if (strcmp(info->dlpi_name, update->path) != 0)
        return 0;

    struct object object = parse_object(info);
    struct reference reference;
    for (struct cursor cursor = {};
         find_next_reference(update->rebinding, &object, &cursor, &reference);)
        if ((update->includes_lazy_slots || reference.value == update->rebinding->original) &&
            !write_slot(&object, reference, update))
            break;
    return 1;
}

static size_t update_objects(const struct rebinding *rebinding)
{
    uintptr_t global_address = look_up_in_global_scope(rebinding);
    size_t changed_count = 0;

    for (size_t i = 0; i < rebinding->record_count; i++) {
        const struct record *record = &rebinding->records[i];
        /* Pinning the root pins its dependencies. Opening one of those would make the dynamic
         * linker build a new lookup scope, which costs more than the whole first phase. */
        void *handle =
            record->has_reference ? pin_object(&rebinding->records[record->root_index]) : nullptr;
        if (!handle)
            continue;

        struct update update = {
            .rebinding = rebinding,
            .path = record->path,
            .includes_lazy_slots = record->has_lazy_reference &&
                                   resolves_to_original(rebinding, record, global_address),
        };
        dl_iterate_phdr(update_object, &update);
        changed_count += update.changed_count;
        dlclose(handle);
    }
    dlerror();
    return changed_count;
}

size_t pshm_rebind_symbol(const char *name, void *original, void *replacement)
{
    struct rebinding rebinding = {.name = name,
                                  .original = (uintptr_t)original,
                                  .replacement = (uintptr_t)replacement,
                                  .definer_index = SIZE_MAX};
    size_t changed_count = 0;

    /* An unresolved weak reference holds NULL. */
    if (!original || !replacement || original == replacement)
        return 0;
    if (dl_iterate_phdr(record_object, &rebinding) == 0 && rebinding.record_count > 0)
        changed_count = update_objects(&rebinding);
    for (size_t i = 0; i < rebinding.record_count; i++)
        free(rebinding.records[i].path);
    free(rebinding.records);
    return changed_count;
}

#else

size_t pshm_rebind_symbol(const char *, void *, void *)
{
    return 0;
}

#endif
