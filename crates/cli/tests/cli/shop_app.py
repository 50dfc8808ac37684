"""A Django application that lists a warehouse's newest orders. It knows nothing of planwright.

Usage: shop_app.py URL client|server WAREHOUSE...
Prints the rows that it got, and how many times its queries scanned each index.
"""

import json
import sys
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.db import connection, models, transaction

url, binding, *warehouses = sys.argv[1:]
parts = urlsplit(url)
database = {
    "ENGINE": "django.db.backends.postgresql",
    "HOST": parts.hostname,
    "PORT": parts.port,
    "NAME": parts.path.lstrip("/"),
    "USER": parts.username,
    "PASSWORD": parts.password,
    "OPTIONS": {"server_side_binding": binding == "server"},
}
settings.configure(DATABASES={"default": database})
django.setup()


class Order(models.Model):
    warehouse_id = models.IntegerField()
    status = models.TextField()
    total = models.IntegerField()

    class Meta:
        app_label = "shop"
        db_table = "orders"


def newest(warehouse):
    orders = Order.objects.filter(warehouse_id=warehouse, status__in=["open", "paid"])
    return [[order.id, order.total] for order in orders.order_by("-id")[:20]]


with transaction.atomic(), connection.cursor() as cursor:
    rows = [newest(int(warehouse)) for warehouse in warehouses]
    cursor.execute(
        "SELECT relname, pg_stat_get_xact_tuples_returned(oid) FROM pg_class"
        " WHERE relname LIKE 'orders_%%' AND relkind = 'i'"
    )
    print(json.dumps({"rows": rows, "index_entries_read": dict(cursor.fetchall())}))
