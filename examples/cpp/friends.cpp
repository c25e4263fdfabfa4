// Loads people.csv and knows.csv from the working directory, such as examples/demo, and prints Ada's friends.
// Usage: friends [DATABASE], a new directory or a server's URL. Without one the database is in memory.

#include <sheaf/sheaf.h>

#include <iostream>
#include <string>

int main(int argc, char** argv) {
  try {
    const sheaf::Database database(argc > 1 ? argv[1] : "");
    sheaf::Connection connection = database.connect();

    sheaf::TransactionScope load(connection);
    connection.execute("COPY NODES Person FROM 'people.csv' KEY id");
    connection.execute("COPY EDGES KNOWS FROM 'knows.csv' SOURCE Person(src) DESTINATION Person(dst)");
    load.commit();

    const sheaf::Result friends = connection.execute(
        "MATCH (:Person {name: $name})-[:KNOWS]-(friend) RETURN friend.name AS name ORDER BY name", {{"name", "Ada"}});
    for (const auto& row : friends.rows()) std::cout << row[0].as<std::string>() << '\n';
  } catch (const sheaf::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
