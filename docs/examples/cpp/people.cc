#include <lemon/lemon.h>

#include <iostream>

// Usage: people [HOST:PORT]
int main(int argc, char** argv) {
  try {
    const lemon::Connection connection(argc > 1 ? argv[1] : "127.0.0.1:7400");
    const lemon::Admin admin(connection);
    if (!admin.tableExists("people")) admin.createTable({"people", {"Info"}});

    const lemon::LemonTable table(connection, "people");
    table.put(lemon::Put("U0100100").addColumn("Info", "City", "Shenzhen").addColumn("Info", "Age", "20_30"));
    table.put(lemon::Put("U0100101").addColumn("Info", "City", "Shenzhen").addColumn("Info", "Age", "30_40"));

    const auto query =
        lemon::LemonQuery::builder().setQuery("City:Shenzhen AND Age:20_30").setCaching(10).build();
    const lemon::ResultSet result = table.query(query);
    std::cout << result.getCount() << " found\n";
    for (const lemon::EntityEntry& entity : result.listRows()) {
      std::cout << entity.getRow();
      for (const lemon::Column& column : entity.getColumns())
        std::cout << ' ' << column.qualifier << '=' << column.value;
      std::cout << '\n';
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
