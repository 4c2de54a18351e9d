/* The captures that a client begins and ends with calls of its own. */
#pragma once

/* Ends those that the running callback began; or, outside any callback, those that the thread began. */
void close_client_captures(void);
