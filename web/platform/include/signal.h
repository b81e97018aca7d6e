/* A module receives no signals. The host removes the directories of mkdtemp() on a signal. */
#ifndef WEB_PLATFORM_INCLUDE_SIGNAL_H
#define WEB_PLATFORM_INCLUDE_SIGNAL_H

#define SIGHUP 1
#define SIGINT 2
#define SIGQUIT 3
#define SIGPIPE 13
#define SIGTERM 15
#define SIGXFSZ 25
#define SA_RESETHAND 0
#define SIG_IGN ((void (*)(int))1)

struct sigaction {
	void (*sa_handler)(int);
	int sa_flags;
};

static inline int
sigaction(int, const struct sigaction *, struct sigaction *)
{
	return -1;
}

static inline void
signal(int, void (*)(int))
{
}

static inline int
raise(int)
{
	return -1;
}

#endif
