package bench

import org.apache.spark.sql.SparkSession

/** Times a query, after a small run that warms it up. Prints a line of JSON for each run. */
object Tables {
  def main(arguments: Array[String]): Unit = {
    val Array(repeats, output, warmUpInput, input, query) = arguments
    val spark = SparkSession.builder().config("spark.sql.shuffle.partitions", 8).getOrCreate()

    def run(folder: String): Unit = {
      for (name <- Seq("sales", "users") if query.contains(s" $name "))
        spark.read.parquet(s"$folder/$name").createOrReplaceTempView(name)
      // With the schema given, since inferring it would cost Spark a second pass.
      spark.read
        .option("header", true)
        .schema("user LONG, item INT, cents LONG, store STRING")
        .csv(s"$folder/sales_csv")
        .createOrReplaceTempView("sales_csv")
      spark.sql(query).write.mode("overwrite").option("compression", "zstd").parquet(output)
    }

    run(warmUpInput)
    for (_ <- 1 to repeats.toInt) {
      val start = System.nanoTime()
      run(input)
      println(s"""{"seconds": ${(System.nanoTime() - start) / 1e9}}""")
    }
    spark.stop()
  }
}
