/* Usage: pmi-task PROGRAM [ARGUMENT]...
 *
 * Gives a rank of pmix-host its PMI_FD, as the Slurm plugin does, and executes PROGRAM. */
#include <err.h>
#include <unistd.h>

#include "tools/common/pmi_task.h"

int main(int argc, char **argv)
{
    const struct pshm_environment environment = pshm_get_process_environment(nullptr);
    struct pshm_error error;

    if (argc < 2)
        errx(2, "PROGRAM is missing");
    if (!pshm_connect_pmi_task(&environment, &error))
        errx(1, "%s", error.text);
    execvp(argv[1], argv + 1);
    err(1, "executing %s", argv[1]);
}
