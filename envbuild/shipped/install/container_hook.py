"""Lets a job run in a container as it would on a machine: with a home and a user name, and ended by a signal.

An image's Python calls `prepare` as it starts, since Kubernetes' `command:` skips the entry point. The entry point
runs this file with any other command. It needs only the standard library of Python 3.6.
"""

import os
import sys

HOME = "/home/user"


def give_a_home() -> None:
    """Name the user and give them a home, where the engine has neither for their id, or the image is read-only."""
    import pwd

    if os.environ.get("HOME", "") in ("", "/", "/nonexistent", HOME):
        os.environ["HOME"] = next((folder for folder in (HOME, "/tmp") if os.access(folder, os.W_OK)), HOME)
    try:
        pwd.getpwuid(os.getuid())
    except KeyError:
        # torch.compile, among others, names its cache after the user.
        os.environ.setdefault("USER", "user")


def stay_as_init(is_shell: bool = False) -> None:
    """Return in a child process. This one passes signals on to it, reaps orphans, and exits as the child does.

    The kernel ignores a signal for process 1 unless that handles it, so a job there would outlast `docker stop`.
    """
    import signal

    watched = {signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGWINCH}
    watched |= {signal.SIGUSR1, signal.SIGUSR2, signal.SIGCONT}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {*watched, signal.SIGTTOU})
    child = os.fork()
    if not child:
        # In the foreground by itself, so that it gets Ctrl-C once and not again from its parent.
        os.setpgid(0, 0)
        for descriptor in filter(os.isatty, (0, 1, 2)):
            try:  # noqa: SIM105
                os.tcsetpgrp(descriptor, os.getpid())
            except OSError:
                pass
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return
    while True:
        number = signal.sigwait(watched)
        if number != signal.SIGCHLD:
            # An interactive shell ignores SIGTERM wherever it runs.
            os.kill(child, signal.SIGHUP if is_shell and number == signal.SIGTERM else number)
        for ended, status in iter(lambda: os.waitpid(-1, os.WNOHANG), (0, 0)):
            if ended == child:
                os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def prepare() -> None:
    """Ready this Python process, unless it is part of a program that embeds Python."""
    give_a_home()
    if os.getpid() == 1 and os.path.realpath("/proc/self/exe") == os.path.realpath(sys.executable):
        stay_as_init()


def main(*command: str) -> None:
    """Run a command in this process's place."""
    import signal

    give_a_home()
    if os.getpid() == 1:
        stay_as_init(command == ("bash",))
    # Python ignores these two, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Through bash, for its messages and exit codes where the command is not found.
    os.execv("/bin/bash", ["bash", "-c", 'exec "$@"', "bash", *command])


if __name__ == "__main__":
    main(*sys.argv[1:])
