#pragma once

/* Calls PMIx_Init, and raises SIGKILL between the connection request and the server's reply. */
[[noreturn]] void kill_self_in_init(void);
