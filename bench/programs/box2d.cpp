// Drops boxes and balls on a pyramid in Box2D: single-precision arithmetic and virtual calls. Argument: steps.
#include <box2d/box2d.h>
#include "driver.h"

// C libraries differ in the last bit of these, which the simulation would magnify.
extern "C" float sinf(float x) { return sin(double(x)); }
extern "C" float cosf(float x) { return cos(double(x)); }

static b2Body *add(b2World &world, b2BodyType type, const b2Shape &shape, float x, float y) {
  b2BodyDef definition;
  definition.type = type;
  definition.position.Set(x, y);
  b2Body *body = world.CreateBody(&definition);
  body->CreateFixture(&shape, 5);
  return body;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  b2World world(b2Vec2(0, -10));
  world.SetAllowSleeping(false);
  b2EdgeShape ground;
  ground.SetTwoSided(b2Vec2(-400, 0), b2Vec2(400, 0));
  b2PolygonShape box;
  box.SetAsBox(0.5f, 0.5f);
  b2CircleShape ball;
  ball.m_radius = 0.7f;
  add(world, b2_staticBody, ground, 0, 0);
  for (int row = 0; row < 25; row++)
    for (int i = row; i < 25; i++) add(world, b2_dynamicBody, box, 1.125f * i - 0.5625f * row, 0.75f + 1.25f * row);
  for (int step = 0; step < atoi(argv[1]); step++) {
    if (step % 8 == 0) add(world, b2_dynamicBody, ball, random_below(280) / 10.0f, 40)->SetLinearVelocity(b2Vec2(0, -20));
    world.Step(1 / 60.0f, 8, 3);
  }
  for (b2Body *body = world.GetBodyList(); body; body = body->GetNext()) mix_bytes(&body->GetPosition(), sizeof(b2Vec2));
  return print_checksum();
}
