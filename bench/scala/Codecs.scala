package bench

import java.io.{ByteArrayInputStream, ByteArrayOutputStream}

import scala.reflect.ClassTag

import org.apache.spark.serializer.{KryoSerializer, SerializerInstance}

import Data.{mix, mixBelow}

final case class Nested(id: Long, name: String, sales: Array[Sale], scores: Array[Double])
final case class Strings(id: Long, title: String, url: String, tags: Array[String])
final case class Maps(id: Long, entries: java.util.HashMap[String, Long])

/** Times Spark's Kryo streams, encoding and decoding. Prints a line of JSON for each record. */
object Codecs {
  private val Batch = 10000
  private val Users = 2000000L
  private val NanosPerRecordKind = 3000000000L

  private def letters(seed: Long, count: Long): String =
    Array.tabulate(count.toInt)(j => ('a' + mixBelow(mix(seed) + j, 26)).toChar).mkString

  private def nested(i: Long): Nested = Nested(
    i,
    "user-" + i,
    Array.tabulate(4)(j => Data.sale(4 * i + j, Users)),
    Array.tabulate(8)(j => (mix(8 * i + j) >>> 11).toDouble / (1L << 53)))

  private def strings(i: Long): Strings = Strings(
    i,
    letters(i, 20 + mixBelow(i, 40)),
    letters(i + 1, 40 + mixBelow(i + 1, 60)),
    Array.tabulate(5)(j => "tag-" + mixBelow(5 * i + j, 1000)))

  private def maps(i: Long): Maps = {
    val entries = new java.util.HashMap[String, Long]
    for (j <- 0 until 8) {
      entries.put("key-" + (j * 100 + mixBelow(8 * i + j, 100)), mixBelow(8 * i + j, 100000))
    }
    Maps(i, entries)
  }

  private def encode[T: ClassTag](
      kryo: SerializerInstance,
      records: Array[T],
      bytes: ByteArrayOutputStream): Array[Byte] = {
    bytes.reset()
    kryo.serializeStream(bytes).writeAll(records.iterator).close()
    bytes.toByteArray
  }

  /** Reports the best round, which leaves out the JIT's warm-up and collections. */
  private def measure[T: ClassTag](kryo: SerializerInstance, name: String, make: Long => T): Unit = {
    val records = Array.tabulate(Batch)(i => make(i))
    val decoded = new Array[T](Batch)
    val bytes = new ByteArrayOutputStream
    var best = Long.MaxValue
    val end = System.nanoTime() + NanosPerRecordKind
    while (System.nanoTime() < end) {
      val start = System.nanoTime()
      val in = kryo.deserializeStream(new ByteArrayInputStream(encode(kryo, records, bytes)))
      for (i <- 0 until Batch) decoded(i) = in.readObject[T]()
      in.close()
      best = math.min(best, System.nanoTime() - start)
    }
    require(encode(kryo, decoded, bytes).length == encode(kryo, records, bytes).length)
    val (ns, size) = (best.toDouble / Batch, bytes.size.toDouble / Batch)
    println(s"""{"record": "$name", "codec": "kryo", "ns": $ns, "bytes": $size}""")
  }

  def main(args: Array[String]): Unit = {
    val conf = Data.kryoConf(
      classOf[Nested],
      classOf[Strings],
      classOf[Maps],
      classOf[Array[Sale]],
      classOf[java.util.HashMap[_, _]])
    val kryo = new KryoSerializer(conf).newInstance()
    measure(kryo, "flat", Data.sale(_, Users))
    measure(kryo, "nested", nested)
    measure(kryo, "strings", strings)
    measure(kryo, "maps", maps)
  }
}
