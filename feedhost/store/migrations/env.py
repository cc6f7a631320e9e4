"""Alembic runs this, inside the transaction that `upgrade` began."""

from alembic import context

from feedhost.store.schema import metadata

context.configure(
    context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    # The search index is not among the tables that Alembic compares.
    include_name=lambda name, kind, _: not (kind == "table" and str(name).startswith("words")),
    include_object=lambda found, *_: not found.info.get("only_postgres"),
)
context.run_migrations()
