import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.StringJoiner;

/** Uses a server through JDBC alone, and prints what it reads, for test_jdbc.py. */
public class JdbcClient {
  static void print(String step, ResultSet rows, String... columns) throws SQLException {
    while (rows.next()) {
      StringJoiner line = new StringJoiner("|", step + ": ", "");
      for (String column : columns) line.add(String.valueOf(rows.getObject(column)));
      System.out.println(line);
    }
    rows.close();
  }

  public static void main(String[] arguments) throws SQLException {
    try (Connection db = DriverManager.getConnection(System.getenv("JDBC_URL"));
        Statement plain = db.createStatement()) {
      System.out.println("made: " + plain.executeUpdate("INSERT (:Person {id: 1, name: 'Ada', score: 1.5})"));
      try (PreparedStatement insert = db.prepareStatement("INSERT (:Person {id: $1, name: $2})")) {
        for (long id = 2; id <= 3; id++) {
          insert.setLong(1, id);
          insert.setString(2, "it's " + id);
          insert.addBatch();
        }
        insert.executeBatch();
      }
      try (PreparedStatement find =
          db.prepareStatement("MATCH (p:Person {id: $id}) RETURN p.name AS name, p.score AS score")) {
        for (long id : new long[] {1, 3, 9}) {
          find.setLong(1, id);
          print("found", find.executeQuery(), "name", "score");
        }
      }
      plain.execute("START TRANSACTION");
      plain.execute("INSERT (:Person {id: 4})");
      plain.execute("ROLLBACK");
      print("people", plain.executeQuery("MATCH (p:Person) RETURN count(*) AS n"), "n");

      long sum = 0;
      try (ResultSet rows = plain.executeQuery("FOR a IN range(1, 1000) FOR b IN range(1, 500) RETURN a")) {
        while (rows.next()) sum += rows.getLong(1);
      }
      System.out.println("streamed: " + sum);
      print("table", db.getMetaData().getTables(null, null, "%", null), "TABLE_NAME", "TABLE_TYPE");
      try {
        plain.executeQuery("MATCH (");
      } catch (SQLException error) {
        System.out.println("syntax error: " + error.getMessage().contains("42001"));
      }
    }
  }
}
