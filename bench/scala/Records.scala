package bench

import java.io.File

import org.apache.commons.io.FileUtils
import org.apache.spark.{HashPartitioner, SparkContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel

final case class Totals(count: Long, sum: Long, max: Long) {
  def merge(other: Totals): Totals =
    Totals(count + other.count, sum + other.sum, math.max(max, other.max))
}

/**
 * The record workloads. Arguments: NAME REPEATS WARM_UP_INPUT INPUT OUTPUT, where an input is a
 * folder or a count. Prints a line of JSON for each timed run.
 */
object Records {
  private val Partitions = 8

  private def range(sc: SparkContext, count: Long): RDD[Long] = sc.range(0, count, 1, Partitions)

  private def sales(sc: SparkContext, rows: Long): RDD[Sale] =
    range(sc, rows).map(Data.sale(_, rows / 10))

  private def wordcount(sc: SparkContext, input: String, output: String): Unit =
    sc.textFile(input, Partitions)
      .flatMap(_.split(" "))
      .map((_, 1L))
      .reduceByKey(_ + _, Partitions)
      .map { case (word, count) => word + "\t" + count }
      .saveAsTextFile(output)

  private def sort(sc: SparkContext, input: String, output: String): Unit =
    sc.textFile(input, Partitions)
      .sortBy(_.substring(0, 10), numPartitions = Partitions)
      .saveAsTextFile(output)

  private def reduce(sc: SparkContext, rows: Long): Seq[Any] =
    sales(sc, rows)
      .map(sale => (sale.user, Totals(1, sale.cents, sale.cents)))
      .reduceByKey(_ merge _, Partitions)
      .map { case (_, totals) => (1L, totals.count, totals.sum, totals.max) }
      .reduce((a, b) => (a._1 + b._1, a._2 + b._2, a._3 + b._3, a._4 + b._4))
      .productIterator
      .toSeq

  private def join(sc: SparkContext, rows: Long): Long =
    sales(sc, rows)
      .keyBy(_.user)
      .join(range(sc, rows / 10).map(Data.user).keyBy(_.user), Partitions)
      .map { case (_, (sale, user)) => sale.cents * user.region }
      .fold(0L)(_ + _)

  private def pagerank(sc: SparkContext, vertices: Long): Seq[Any] = {
    // One partitioner throughout, so that the join needs no shuffle.
    val partitioner = new HashPartitioner(Partitions)
    val links = range(sc, 10 * vertices)
      .map(edge => (Data.mixBelow(edge, vertices), Data.mixBelow(Data.mix(edge), vertices)))
      .groupByKey(partitioner)
      .mapValues(_.toArray)
      .cache()
    var ranks = links.mapValues(_ => 1.0)
    for (_ <- 1 to 5) {
      ranks = links
        .join(ranks)
        .flatMap { case (_, (targets, rank)) => targets.iterator.map((_, rank / targets.length)) }
        .reduceByKey(partitioner, _ + _)
        .mapValues(0.15 + 0.85 * _)
    }
    ranks
      .map { case (_, rank) => (1L, rank, rank) }
      .reduce((a, b) => (a._1 + b._1, a._2 + b._2, math.max(a._3, b._3)))
      .productIterator
      .toSeq
  }

  private def cache(sc: SparkContext, rows: Long): Seq[Long] = {
    val cached = sales(sc, rows).persist(StorageLevel.MEMORY_ONLY_SER)
    for (k <- 0 until 5)
      yield cached.filter(_.item % 5 == k).map(sale => sale.cents + sale.store.length).fold(0L)(_ + _)
  }

  /** Returns what the job prints. */
  private def run(sc: SparkContext, name: String, input: String, output: String): Seq[Any] =
    name match {
      case "wordcount" => wordcount(sc, input, output); Nil
      case "sort" => sort(sc, input, output); Nil
      case "reduce" => reduce(sc, input.toLong)
      case "join" => Seq(join(sc, input.toLong))
      case "pagerank" => pagerank(sc, input.toLong)
      case "cache" => cache(sc, input.toLong)
    }

  def main(args: Array[String]): Unit = {
    val Array(name, repeats, warmUpInput, input, output) = args
    val sc = new SparkContext(Data.kryoConf(classOf[Totals]).setAppName(name))
    try {
      run(sc, name, warmUpInput, output)
      for (_ <- 1 to repeats.toInt) {
        FileUtils.deleteDirectory(new File(output))
        sc.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
        System.gc()
        val start = System.nanoTime()
        val printed = run(sc, name, input, output).mkString(" ")
        println(s"""{"seconds": ${(System.nanoTime() - start) / 1e9}, "printed": "$printed"}""")
      }
    } finally sc.stop()
  }
}
