"""Transactions on PostgreSQL that run a statement at a time, in the order that a test chooses."""

import threading
from concurrent.futures import Future

import psycopg
from sqlalchemy import event

END = "the work is done"  # in place of a statement, just before the commit


class Writer(threading.Thread):
    def __init__(self, stepper, work, feed_ids):
        super().__init__(daemon=True)
        self._stepper, self._work, self._feed_ids = stepper, work, feed_ids
        self.outcome = Future()
        self.statements = []  # the last is about to run, or running
        self.pid = None
        self.is_paused = self.is_free = False
        self.go = threading.Semaphore(0)

    def run(self):
        try:
            with self._stepper.database.write(self._feed_ids) as conn:
                result = self._work(conn)
                self.pause(END)
            self.outcome.set_result(result)
        except Exception as error:
            self.outcome.set_exception(error)
        self._stepper.moved.set()

    def pause(self, statement):
        self.statements.append(statement)
        self.is_paused = not self.is_free
        self._stepper.moved.set()
        if not self.is_free:
            self.go.acquire()

    def run_freely(self):
        self.is_free, self.is_paused = True, False
        self.go.release()

    @property
    def is_done(self):
        return self.outcome.done()

    @property
    def is_waiting(self):
        """For another writer's lock."""
        return not (self.is_paused or self.is_done)


class Stepper:
    def __init__(self, database, url):
        self.database = database
        self.writers = []
        self.moved = threading.Event()
        self._server = psycopg.connect(url, autocommit=True)
        event.listen(database.backend.engine, "before_cursor_execute", self._before_statement)

    def begin(self, work, feed_ids=None):
        self.writers.append(writer := Writer(self, work, feed_ids))
        writer.start()
        self._settle()
        return writer

    def step(self, writer):
        writer.is_paused = False
        writer.go.release()
        self._settle()

    def run(self, writer, until=None):
        """Until it is about to run a statement with that text, has to wait, or has ended."""
        while writer.is_paused and not (until and until in writer.statements[-1]):
            self.step(writer)
        return writer

    def finish(self):
        while paused := [each for each in self.writers if each.is_paused]:
            self.run(paused[0])
        assert all(each.is_done for each in self.writers), "a deadlock"

    def close(self):
        for writer in self.writers:
            writer.run_freely()
        for writer in self.writers:
            writer.join()
        self._server.close()

    def _before_statement(self, conn, cursor, statement, *_):
        if isinstance(writer := threading.current_thread(), Writer):
            writer.pid = cursor.connection.info.backend_pid
            writer.pause(statement)

    def _settle(self):
        while not self._is_settled():
            self.moved.wait(0.005)
            self.moved.clear()

    def _is_settled(self):
        """Whether every writer has paused or ended, or waits for one that has paused."""
        moving = {each.pid for each in self.writers if each.is_waiting}
        if not moving or None in moving:
            return not moving
        blocked = "SELECT bool_and(pg_blocking_pids(pid) <> '{}') FROM unnest(%s::int[]) AS pid"
        return self._server.execute(blocked, [list(moving)]).fetchone()[0]
