"""Brings a shop's graph up to date, and recommends products. Usage: recommendations.py FOLDER DATABASE CUSTOMER

FOLDER holds the day's full export of Northwind's tables: customers.csv, products.csv, orders.csv and order_details.csv.
"""

import sys
from pathlib import Path

import sheafdb

TABLES = ("customers", "products", "orders", "order_details")

# The first load fixes a column's type, so those that might look like integers on the first day are declared.
RELOAD = """
COPY NODES Customer FROM $customers KEY customer_id PROPERTIES (company_name)
  ON CONFLICT UPDATE WITH {types: {customer_id: 'STRING'}};
COPY NODES Product FROM $products KEY product_id PROPERTIES (product_name, unit_price, discontinued)
  ON CONFLICT UPDATE WITH {types: {unit_price: 'FLOAT64'}};
COPY NODES Order FROM $orders KEY order_id PROPERTIES (order_date) ON CONFLICT UPDATE;

// COPY never deletes. So replace the edges, and delete the nodes whose keys the export lacks.
MATCH ()-[e:PLACED|INCLUDES]->() DELETE e;
MATCH (c:Customer) RETURN c.customer_id AS id
EXCEPT FOR r IN read($customers, {types: {customer_id: 'STRING'}}) RETURN r.customer_id AS id
NEXT MATCH (gone:Customer {customer_id: id}) DELETE gone;
MATCH (p:Product) RETURN p.product_id AS id EXCEPT FOR r IN read($products) RETURN r.product_id AS id
NEXT MATCH (gone:Product {product_id: id}) DELETE gone;
MATCH (o:Order) RETURN o.order_id AS id EXCEPT FOR r IN read($orders) RETURN r.order_id AS id
NEXT MATCH (gone:Order {order_id: id}) DELETE gone;

COPY EDGES PLACED FROM $orders SOURCE Customer(customer_id) DESTINATION Order(order_id) NO PROPERTIES;
COPY EDGES INCLUDES FROM $order_details SOURCE Order(order_id) DESTINATION Product(product_id) PROPERTIES (quantity)
"""

# What the customer has never bought, by the number of orders that have it beside something that they have.
RECOMMEND = """
MATCH (c:Customer {customer_id: $customer})-[:PLACED]->()-[:INCLUDES]->()<-[:INCLUDES]-(other)-[:INCLUDES]->(p)
WHERE p.discontinued = 0 AND NOT EXISTS { (c)-[:PLACED]->()-[:INCLUDES]->(p) }
RETURN p.product_name AS name, count(DISTINCT other) AS orders ORDER BY orders DESC, name LIMIT 5
"""


def reload(db: sheafdb.Connection, folder: Path) -> None:
    with db.transaction():  # After a bad file, yesterday's graph is still whole.
        db.execute(RELOAD, {table: folder / f"{table}.csv" for table in TABLES})


def recommend(db: sheafdb.Connection, customer: str) -> list[tuple[str, int]]:
    return db.execute(RECOMMEND, {"customer": customer}).fetchall()


if __name__ == "__main__":
    folder, database, customer = sys.argv[1:]
    with sheafdb.connect(database) as db:
        reload(db, Path(folder))
        for name, orders in recommend(db, customer):
            print(f"{name} ({orders} orders)")
