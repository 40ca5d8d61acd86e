package bench

import java.lang.Long.remainderUnsigned

import org.apache.spark.SparkConf

final case class Sale(user: Long, item: Int, cents: Long, store: String)
final case class User(user: Long, name: String, region: Int)

/** Records made from a row number, equal to those of Weir's examples. */
object Data {

  /** splitmix64. */
  def mix(x: Long): Long = {
    var z = x + 0x9e3779b97f4a7c15L
    z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL
    z ^ (z >>> 31)
  }

  def mixBelow(x: Long, bound: Long): Long = remainderUnsigned(mix(x), bound)

  def sale(row: Long, users: Long): Sale = {
    val h = mix(row)
    val g = mix(h)
    Sale(
      remainderUnsigned(h, users),
      remainderUnsigned(g, 100000).toInt,
      (g >>> 20) % 10000,
      "store-" + (g >>> 40) % 1000)
  }

  def user(row: Long): User = User(row, "user-" + row, mixBelow(row, 50).toInt)

  /** Kryo at its fastest. A class left unregistered is an error, so none is written by name. */
  def kryoConf(classes: Class[_]*): SparkConf =
    new SparkConf()
      .set("spark.kryo.referenceTracking", "false")
      .set("spark.kryo.registrationRequired", "true")
      .registerKryoClasses(Array[Class[_]](classOf[Sale], classOf[User]) ++ classes)
}
