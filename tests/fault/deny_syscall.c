/* deny-syscall: runs a command under a seccomp filter, as container runtimes and systemd do. */
#include "tests/support/support.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdcountof.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static const char *const call_names[] = {"io_uring_setup", "memfd_create", nullptr};
    static const uint32_t calls[] = {SYS_io_uring_setup, SYS_memfd_create};
    static const char *const action_names[] = {"EPERM", "kill", nullptr};
    static const uint32_t actions[] = {SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_KILL_PROCESS};
    EXPECT(argc >= 4, "usage: deny-syscall SYSTEM_CALL EPERM|kill COMMAND...");

    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[parse_name("SYSTEM_CALL", argv[1], call_names)],
                 0, 1),
        BPF_STMT(BPF_RET | BPF_K, actions[parse_name("the seccomp action", argv[2], action_names)]),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {countof(filter), filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        err(1, "cannot install the seccomp filter for %s", argv[1]);
    execvp(argv[3], argv + 3);
    err(1, "%s", argv[3]);
}
